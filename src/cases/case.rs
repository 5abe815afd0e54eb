//! One call of the public API, with its inputs and its twin.

use std::fmt;
use std::sync::Arc;

use super::compare::Output;
use super::{Arrangement, Input, Tolerance};
use crate::reference::{Array, Rows};
use crate::runtime::Trace;
use crate::{Error, Gpu, Result, Tensor};

/// The arithmetic that a twin may take. Beyond it, a sample of rows is compared.
const TWIN_FLOPS: f64 = 4e8;

type Operation = dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync;
type Twin = dyn for<'a> Fn(&'a [Array]) -> Vec<Rows<'a>> + Send + Sync;

/// Inputs, the call that takes them, and the twin that says what it must give.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    inputs: Vec<Input>,
    operation: Arc<Operation>,
    twin: Arc<Twin>,
    tolerance: Tolerance,
    seed: u64,
}

impl Case {
    /// A case with one output: a new tensor, or an input that was [poisoned](Input::poisoned).
    pub fn new(
        name: impl Into<String>,
        inputs: impl Into<Vec<Input>>,
        operation: impl Fn(&[Tensor]) -> Result<Tensor> + Send + Sync + 'static,
        twin: impl Fn(&[Array]) -> Array + Send + Sync + 'static,
    ) -> Self {
        Self::with_outputs(name, inputs, move |x| Ok(vec![operation(x)?]), move |x| vec![twin(x).into()])
    }

    /// A case with any number of outputs, whose twin may compute them row by row.
    pub fn with_outputs(
        name: impl Into<String>,
        inputs: impl Into<Vec<Input>>,
        operation: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync + 'static,
        twin: impl for<'a> Fn(&'a [Array]) -> Vec<Rows<'a>> + Send + Sync + 'static,
    ) -> Self {
        let (operation, twin) = (Arc::new(operation), Arc::new(twin));
        Self { name: name.into(), inputs: inputs.into(), operation, twin, tolerance: Tolerance::F32, seed: 0 }
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Marks a case whose result rests on the order of its arithmetic, or on NaN and infinity, which fast math ignores.
    pub fn testing_fast_math(self) -> Self {
        Self { name: format!("{} (fast math)", self.name), ..self }
    }

    pub fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    pub fn seeded(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// With input `number` stored in another way.
    pub fn with_arranged(mut self, number: usize, arrangement: Arrangement) -> Self {
        self.inputs[number] = self.inputs[number].clone().arranged(arrangement);
        self
    }

    /// Replaces the twin with a result that is known, in row-major order. It is repeated to fill the output.
    pub fn giving(self, values: &[f64]) -> Self {
        let (twin, values) = (Arc::clone(&self.twin), values.to_vec());
        let known = move |shape: &[usize]| {
            Array::new(shape, values.iter().copied().cycle().take(shape.iter().product()).collect())
        };
        Self { twin: Arc::new(move |x| twin(x).iter().map(|rows| known(&rows.shape).into()).collect()), ..self }
    }

    /// The cost, choices and dispatches of the case under `gpu`'s overrides. Nothing is uploaded or run.
    pub fn trace(&self, gpu: &Gpu) -> Result<Trace> {
        let (planning, trace) = gpu.tracing();
        let inputs = self.inputs.iter().map(|input| input.outline(&planning)).collect::<Result<Vec<_>>>()?;
        (self.operation)(&inputs)?;
        Ok(std::mem::take(&mut trace.lock()))
    }

    /// Uploads the inputs.
    pub fn prepare(&self, gpu: &Gpu) -> Result<Prepared<'_>> {
        // Tracing first also refuses sizes beyond the device, before the host generates that much data.
        let flops = self.trace(gpu)?.cost.flops();
        let mut random = fastrand::Rng::with_seed(self.seed);
        let inputs = self.inputs.iter().map(|input| input.upload(gpu, &mut random));
        let (tensors, arrays) = inputs.collect::<Result<_>>()?;
        Ok(Prepared { case: self, tensors, arrays, compared_share: TWIN_FLOPS / flops.max(1.0) })
    }

    /// Uploads inputs that are cheap to make at any size, to be run but not verified.
    pub(crate) fn prepare_for_timing(&self, gpu: &Gpu) -> Result<Prepared<'_>> {
        let tensors = self.inputs.iter().map(|input| input.upload_for_timing(gpu)).collect::<Result<_>>()?;
        Ok(Prepared { case: self, tensors, arrays: Vec::new(), compared_share: 0.0 })
    }

    /// Runs the case once and holds its outputs to the twin's.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn verify(&self, gpu: &Gpu) -> Result<()> {
        pollster::block_on(self.prepare(gpu)?.verify(gpu))
    }
}

/// A case to tune.
#[derive(Clone, Debug)]
pub struct Trial {
    pub case: Case,
    /// A smaller case of the same kind, on which variants are verified instead.
    pub stand_in: Option<Case>,
    /// Whether it is timed on data that no cache holds.
    pub cold: bool,
}

impl From<Case> for Trial {
    fn from(case: Case) -> Self {
        Self { case, stand_in: None, cold: false }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A case whose inputs are on the device. The `gpu` that its methods take is any handle on that device.
#[derive(Clone)]
pub struct Prepared<'a> {
    case: &'a Case,
    tensors: Vec<Tensor>,
    arrays: Vec<Array>,
    compared_share: f64,
}

impl Prepared<'_> {
    /// Records the operation, under `gpu`'s overrides.
    pub fn run(&self, gpu: &Gpu) -> Result<Vec<Tensor>> {
        (self.case.operation)(&self.tensors.iter().map(|tensor| tensor.through(gpu)).collect::<Vec<_>>())
    }

    /// The same inputs in other buffers, to be run but not verified.
    pub(super) fn duplicate(&self) -> Result<Self> {
        let tensors = self.tensors.iter().map(Tensor::staged).collect::<Result<_>>()?;
        Ok(Self { tensors, arrays: Vec::new(), ..*self })
    }

    /// Runs the operation into poisoned outputs, and holds them and the guards around them to the twin.
    pub async fn verify(&self, gpu: &Gpu) -> Result<()> {
        let outputs =
            self.run(&gpu.with_overrides(|overrides| (overrides.poison, overrides.is_strict) = (true, true)))?;
        let expected = (self.case.twin)(&self.arrays);
        assert_eq!(outputs.len(), expected.len(), "{} and its twin give as many outputs", self.case.name);
        for (output, expected) in outputs.iter().zip(expected) {
            let max_rows = (expected.count() as f64 * self.compared_share).max(8.0) as usize;
            if let Some(detail) = Output::read(output).await?.fault(&expected, self.case.tolerance, max_rows) {
                return Err(Error::WrongResult { what: self.case.name.clone(), detail });
            }
        }
        Ok(())
    }
}
