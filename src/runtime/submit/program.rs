//! Plans whose kernels are compiled, and keeping them for calls that come again.

use std::hash::Hasher;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use smallvec::SmallVec;

use crate::runtime::shader::pipelines::Pipeline;
use crate::runtime::submit::command::{Command, RecordedDispatch};
use crate::runtime::{Binding, Buffer, Dispatch, Gpu};
use crate::{Cost, Result};

/// Calls whose sizes or scalars keep changing leave programs that are never used again.
const MAX_KEPT: usize = 2048;

/// A longer program is seldom run twice, and its planning is nothing beside its work.
const MAX_KEPT_STEPS: usize = 16;

/// One piece of a [`Dispatch`], compiled. It names buffers by their place in a list.
#[derive(Debug, PartialEq)]
pub(crate) struct CompiledDispatch {
    pub pipeline: Arc<Pipeline>,
    pub params: Vec<u32>,
    /// The inputs and then the outputs.
    pub bindings: Vec<Binding<usize>>,
    pub inputs: usize,
    pub grid: [u32; 3],
    pub cost: Cost,
    /// False for the later pieces of a launch that was cut.
    pub starts_call: bool,
}

impl CompiledDispatch {
    pub fn new(pipeline: Arc<Pipeline>, dispatch: Dispatch<usize>) -> Arc<Self> {
        let (grid, starts_call, inputs) = (dispatch.grid(), dispatch.starts_call(), dispatch.inputs.len());
        let Dispatch { params, inputs: mut bindings, outputs, cost, .. } = dispatch;
        bindings.extend(outputs);
        Arc::new(Self { pipeline, params: params.into_words(), bindings, inputs, grid, cost, starts_call })
    }
}

/// The work of one call, ready to run on any buffers of the right sizes. Its scratch follows them in the list.
#[derive(Debug, PartialEq)]
pub struct Program {
    steps: Vec<Arc<CompiledDispatch>>,
    /// What stands in for the steps on a handle with an [`Executor`](crate::runtime::Executor).
    uncompiled: Vec<Dispatch<usize>>,
    scratch_bytes: Vec<u64>,
}

/// Everything that a plan depends on. Whatever is hashed into it is kept whole, so two calls cannot collide.
#[derive(Debug, Default)]
pub struct ProgramKey(SmallVec<[u64; 32]>);

impl Hasher for ProgramKey {
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        self.0.extend(bytes.chunks(8).map(|word| word.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))));
    }

    fn write_usize(&mut self, value: usize) {
        self.0.push(value as u64);
    }

    fn write_u64(&mut self, value: u64) {
        self.0.push(value);
    }

    fn write_u32(&mut self, value: u32) {
        self.0.push(value.into());
    }

    fn write_u8(&mut self, value: u8) {
        self.0.push(value.into());
    }

    fn finish(&self) -> u64 {
        self.0.iter().fold(0, |hash, word| hash.rotate_left(5) ^ word)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Programs(RwLock<HashMap<Box<[u64]>, Arc<Program>>>);

impl Gpu {
    /// Compiles the kernels of `dispatches` and cuts their grids. Nothing is recorded yet, so that a failure here leaves
    /// nothing half done.
    pub(crate) fn program(&self, dispatches: Vec<Dispatch<usize>>, scratch_bytes: Vec<u64>) -> Result<Program> {
        let (context, capabilities, mut steps) = (self.context(), self.capabilities(), Vec::new());
        let mut uncompiled = Vec::new();
        if let Some(trace) = &self.overrides().trace {
            let pieces = dispatches.into_iter().flat_map(|dispatch| dispatch.rebind(drop).pieces(capabilities));
            trace.lock().dispatches.extend(pieces);
        } else if self.overrides().executor.is_some() {
            uncompiled.extend(dispatches.into_iter().flat_map(|dispatch| dispatch.pieces(capabilities)));
        } else if !self.overrides().skip_dispatches {
            self.check_alive()?;
            for dispatch in dispatches {
                let pipeline = context.pipelines.get(&context.device, &dispatch)?;
                steps.extend(dispatch.pieces(capabilities).map(|piece| CompiledDispatch::new(pipeline.clone(), piece)));
            }
        }
        Ok(Program { steps, uncompiled, scratch_bytes })
    }

    /// The program that is kept under `key`, or else the one that `make` gives.
    pub(crate) fn kept_program(
        &self,
        mut key: ProgramKey,
        make: impl FnOnce() -> Result<Program>,
    ) -> Result<Arc<Program>> {
        if self.overrides().changes_plans() {
            return make().map(Arc::new);
        }
        let (kept, revision) = (&self.context().programs.0, self.tuning_revision());
        key.write_usize(revision);
        let known = kept.read().get(&key.0[..]).cloned();
        if let Some(program) = known {
            debug_assert!(
                make().ok().is_none_or(|fresh| fresh == *program) || self.tuning_revision() != revision,
                "the key leaves out something that the plan depends on"
            );
            return Ok(program);
        }
        let program = Arc::new(make()?);
        if program.steps.len() <= MAX_KEPT_STEPS {
            let mut kept = kept.write();
            if kept.len() == MAX_KEPT {
                kept.clear();
            }
            kept.insert(key.0[..].into(), Arc::clone(&program));
        }
        Ok(program)
    }

    /// Records `program` on `buffers`, to which it adds its scratch.
    pub(crate) fn record(&self, program: &Program, buffers: &mut SmallVec<[Buffer; 8]>) -> Result<()> {
        for &bytes in &program.scratch_bytes {
            buffers.push(self.allocate(bytes)?);
        }
        if let Some(executor) = &self.overrides().executor {
            let bound = |dispatch: &Dispatch<usize>| dispatch.clone().rebind(|slot| buffers[slot].contents().number());
            return program.uncompiled.iter().try_for_each(|dispatch| {
                let outcome = executor.dispatch(&bound(dispatch));
                outcome.map_err(|message| crate::Error::Shader { kernel: dispatch.kernel.label(), message })
            });
        }
        self.hold_in_capture(buffers);
        self.enqueue(program.steps.iter().map(|step| {
            (self.capabilities().estimated_seconds(step.cost), Command::Dispatch(RecordedDispatch::new(step, buffers)))
        }))
    }
}
