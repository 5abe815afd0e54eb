//! The caller's own WGSL, run on tensors.

mod declared;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::NoUninit;

use self::declared::Declared;
use crate::runtime::{Binding, Buffer, Compiled, Definition};
use crate::{Cost, Error, Gpu, Result, Tensor};

const OPERATION: &str = "CustomKernel";

/// The caller's own compute shader, with parameters of type `P`. It runs in order with the built-in operations and in
/// the same batches, and keeps all of wgpu's checks.
///
/// Everything is in group 0. Binding 0 is the parameters as a `var<uniform>`, and may be left out if `P` is `()`. The
/// inputs follow as `var<storage, read>`, and then the outputs as `var<storage, read_write>`. Each binding is its
/// tensor's elements in row-major order, so `arrayLength` counts them. It is declared with the tensor's own scalar type,
/// or with `u32` words that the shader unpacks.
///
/// ```
/// use ridgepoint::{Cost, CustomKernel, Gpu, Tensor};
///
/// const SAXPY: &str = "
///     @group(0) @binding(0) var<uniform> a: f32;
///     @group(0) @binding(1) var<storage, read> x: array<f32>;
///     @group(0) @binding(2) var<storage, read_write> y: array<f32>;
///
///     @compute @workgroup_size(64)
///     fn main(@builtin(global_invocation_id) id: vec3u) {
///         if id.x < arrayLength(&y) { y[id.x] += a * x[id.x]; }
///     }";
///
/// let gpu = Gpu::new()?;
/// let saxpy = CustomKernel::<f32>::builder("saxpy", SAXPY).inputs(1).outputs(1).build(&gpu)?;
/// let x = Tensor::from_slice(&gpu, &[3], &[1.0f32, 2.0, 3.0])?;
/// let y = x.copy()?;
/// saxpy.launch(&10.0).input(&x).output(&y).cost(Cost::new(6.0, 36.0)).run([1, 1, 1])?;
/// assert_eq!(y.to_vec::<f32>()?, [11.0, 22.0, 33.0]);
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone)]
pub struct CustomKernel<P = ()> {
    gpu: Gpu,
    compiled: Arc<Compiled>,
    declared: Arc<[Declared]>,
    params: PhantomData<fn(&P)>,
}

/// Describes a [`CustomKernel`]: by default no input and one output.
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it is built"]
pub struct CustomKernelBuilder<P = ()> {
    definition: Definition,
    params: PhantomData<fn(&P)>,
}

/// One call of a [`CustomKernel`].
#[derive(Clone, Debug)]
#[must_use = "a launch does nothing until it is run"]
pub struct Launch<'a> {
    gpu: &'a Gpu,
    compiled: &'a Compiled,
    declared: &'a [Declared],
    params: &'a [u8],
    inputs: Vec<&'a Tensor>,
    outputs: Vec<&'a Tensor>,
    cost: Option<Cost>,
}

impl<P: NoUninit> CustomKernel<P> {
    /// Starts describing the kernel in the WGSL `source`. Errors and profiles call it `name`. `P` is at most 512
    /// bytes, laid out as the shader's uniform is.
    pub fn builder(name: impl Into<String>, source: impl Into<String>) -> CustomKernelBuilder<P> {
        let (name, source, params_bytes) = (name.into(), source.into(), size_of::<P>());
        let definition = Definition { name, source, entry_point: None, params_bytes, inputs: 0, outputs: 1 };
        CustomKernelBuilder { definition, params: PhantomData }
    }

    /// Starts a call with `params`.
    pub fn launch<'a>(&'a self, params: &'a P) -> Launch<'a> {
        let (gpu, compiled, params) = (&self.gpu, &*self.compiled, bytemuck::bytes_of(params));
        Launch { gpu, compiled, declared: &self.declared, params, inputs: Vec::new(), outputs: Vec::new(), cost: None }
    }
}

impl<P> fmt::Debug for CustomKernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomKernel({})", self.compiled.definition.name)
    }
}

impl<P> CustomKernelBuilder<P> {
    /// How many tensors the kernel only reads.
    pub fn inputs(mut self, count: usize) -> Self {
        self.definition.inputs = count;
        self
    }

    /// How many tensors the kernel writes, and may read.
    pub fn outputs(mut self, count: usize) -> Self {
        self.definition.outputs = count;
        self
    }

    /// The function to run, where the source has more than one `@compute` function.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.definition.entry_point = Some(name.into());
        self
    }

    /// Compiles the kernel. A fault in it is an [`Error::Shader`] that shows the line.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn build(self, gpu: &Gpu) -> Result<CustomKernel<P>> {
        pollster::block_on(self.build_async(gpu))
    }

    /// The async form of `build`. Natively the compiler runs on the thread that polls this.
    pub async fn build_async(self, gpu: &Gpu) -> Result<CustomKernel<P>> {
        let compiled = Arc::new(gpu.compile_custom(self.definition).await?);
        let Definition { source, inputs, outputs, .. } = &compiled.definition;
        let declared = Declared::all(source, inputs + outputs).into();
        Ok(CustomKernel { gpu: gpu.clone(), compiled, declared, params: PhantomData })
    }
}

impl<'a> Launch<'a> {
    /// Binds the next input. A view that cannot be bound as it lies, or that shares a buffer with an output, is copied
    /// first.
    pub fn input(mut self, tensor: &'a Tensor) -> Self {
        self.inputs.push(tensor);
        self
    }

    /// Binds the next output, with its present values. A view that cannot be bound as it lies is copied there and back.
    pub fn output(mut self, tensor: &'a Tensor) -> Self {
        self.outputs.push(tensor);
        self
    }

    /// The work that this call must do, which places it on the roofline in a profile and tells when a batch is full.
    /// By default that is no arithmetic, and each tensor's bytes once.
    pub fn cost(self, cost: Cost) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Records one dispatch of `workgroups` along x, y and z. It is never cut, so keep it short enough for the
    /// driver's watchdog.
    pub fn run(self, workgroups: [u32; 3]) -> Result<()> {
        self.validate(workgroups)?;
        if workgroups.contains(&0) {
            return self.gpu.check_alive();
        }
        self.tensors().try_for_each(|tensor| self.check_size(tensor))?;
        let inputs = self.inputs.iter().map(|input| (input, self.is_aligned(input) && !self.is_written(input)));
        // The kernel could overwrite a neighbour that shares an output's last word.
        let outputs = self.outputs.iter().map(|out| (out, self.is_aligned(out) && bytes(out).is_multiple_of(4)));
        let bound =
            inputs.chain(outputs).map(|(&tensor, as_is)| if as_is { Ok(tensor.clone()) } else { tensor.copy() });
        let bound = bound.collect::<Result<Vec<_>>>()?;

        let cost = self.cost.unwrap_or_else(|| Cost::new(0.0, self.tensors().map(bytes).sum::<u64>() as f64));
        self.gpu.record_custom(self.compiled, self.params, bound.iter().map(binding).collect(), workgroups, cost)?;
        let outputs = self.outputs.iter().zip(&bound[self.inputs.len()..]);
        outputs.filter(|(out, used)| !out.buffer().is(used.buffer())).try_for_each(|(out, used)| out.copy_from(used))
    }

    fn tensors(&self) -> impl Iterator<Item = &'a Tensor> {
        self.inputs.iter().chain(&self.outputs).copied()
    }

    fn validate(&self, workgroups: [u32; 3]) -> Result<()> {
        let Definition { name, inputs, outputs, .. } = &self.compiled.definition;
        if (self.inputs.len(), self.outputs.len()) != (*inputs, *outputs) {
            let got = format!("{} inputs and {} outputs for {name}", self.inputs.len(), self.outputs.len());
            return Err(Error::invalid(OPERATION, got, format!("the {inputs} and {outputs} that it was built with")));
        }
        if self.tensors().any(|tensor| !tensor.gpu().is(self.gpu)) {
            return Err(Error::invalid(OPERATION, "a tensor of another `Gpu`", format!("tensors on that of {name}")));
        }
        for ((tensor, declared), binding) in self.tensors().zip(self.declared).zip(1..) {
            if let Some(scalar) = declared.misreading(tensor.dtype()) {
                let got = format!("{tensor} for binding {binding} of {name}, which is declared with {scalar}");
                return Err(Error::invalid(
                    OPERATION,
                    got,
                    format!("{scalar} there; a binding of u32 words takes any dtype"),
                ));
            }
        }
        for (index, output) in self.outputs.iter().enumerate() {
            output.check_writable(OPERATION)?;
            if self.outputs[..index].iter().any(|earlier| earlier.buffer().is(output.buffer())) {
                return Err(Error::invalid(OPERATION, "two outputs in one buffer", "a buffer for each output"));
            }
        }
        let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
        if let Some(cost) = self.cost.filter(|cost| !is_amount(cost.flops()) || !is_amount(cost.bytes())) {
            return Err(Error::invalid(OPERATION, format!("{cost:?}"), "a finite cost that is not negative"));
        }
        let permitted = self.gpu.capabilities().max_groups;
        workgroups.into_iter().find(|&side| side > permitted).map_or(Ok(()), |side| {
            Err(Error::LimitExceeded {
                what: format!("the grid {workgroups:?} of {name}"),
                requested: side.into(),
                limit: "the most workgroups along one axis (max_compute_workgroups_per_dimension)",
                permitted: permitted.into(),
            })
        })
    }

    fn check_size(&self, tensor: &Tensor) -> Result<()> {
        let (name, permitted) = (&self.compiled.definition.name, self.gpu.capabilities().max_binding_bytes);
        match bytes(tensor).next_multiple_of(4) {
            0 => Err(Error::invalid(OPERATION, format!("{tensor} for {name}"), "tensors that are not empty")),
            requested if requested > permitted => Err(Error::LimitExceeded {
                what: format!("{tensor} in {name}"),
                requested: requested.into(),
                limit: "the device's largest binding (max_storage_buffer_binding_size) in bytes",
                permitted,
            }),
            _ => Ok(()),
        }
    }

    fn is_aligned(&self, tensor: &Tensor) -> bool {
        tensor.is_contiguous() && binding(tensor).offset.is_multiple_of(self.gpu.capabilities().binding_alignment)
    }

    fn is_written(&self, tensor: &Tensor) -> bool {
        self.outputs.iter().any(|output| output.buffer().is(tensor.buffer()))
    }
}

fn bytes(tensor: &Tensor) -> u64 {
    tensor.dtype().bytes_for(tensor.len())
}

fn binding(tensor: &Tensor) -> Binding<&Buffer> {
    let offset = tensor.dtype().bytes_for(tensor.layout().offset);
    Binding { buffer: tensor.buffer(), offset, size: bytes(tensor).next_multiple_of(4) }
}
