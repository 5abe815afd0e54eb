//! Compiling and launching the caller's own WGSL.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::runtime::device::scope::{Refusal, Scopes};
use crate::runtime::replay::prepared::Replay;
use crate::runtime::shader::compiled::CompiledDispatch;
use crate::runtime::shader::pipelines::{Pipeline, create_layout, link, module_descriptor};
use crate::runtime::submit::command::{Command, RecordedDispatch};
use crate::runtime::{Binding, Buffer, Dispatch, Gpu, Kernel, Params};
use crate::{Cost, Error, Result};

/// A caller's kernel before it is compiled.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub source: String,
    pub entry_point: Option<String>,
    pub params_bytes: usize,
    pub inputs: usize,
    pub outputs: usize,
}

/// A caller's kernel, compiled with all of wgpu's checks.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub definition: Definition,
    pipeline: Arc<Pipeline>,
    /// For each binding, the smallest size that wgpu has accepted.
    accepted_sizes: Mutex<Vec<u64>>,
}

impl Gpu {
    pub(crate) async fn compile_custom(&self, definition: Definition) -> Result<Compiled> {
        self.check_alive()?;
        let (context, Definition { name, source, entry_point, params_bytes, inputs, outputs }) =
            (self.context(), &definition);
        let device = &context.device;
        let within = |requested: usize, limit, permitted: u64| {
            let (what, requested) = (format!("kernel {name}"), requested as u128);
            let exceeded = Error::LimitExceeded { what, requested, limit, permitted };
            if requested <= permitted.into() { Ok(()) } else { Err(exceeded) }
        };
        within(*params_bytes, "the most bytes of parameters", Params::MAX_BYTES as u64)?;
        let limit = "the most tensors in a kernel (max_storage_buffers_per_shader_stage)";
        within(inputs.saturating_add(*outputs), limit, device.limits().max_storage_buffers_per_shader_stage.into())?;

        let (module, pipeline, answer) = {
            let _turn = context.pipelines.take_turn();
            let scopes = Scopes::open(device);
            let module = device.create_shader_module(module_descriptor(name, source));
            // With the true size in the layout, wgpu refuses a shader that reads more parameters than there are.
            let layout = create_layout(device, (*params_bytes).max(1), *inputs, *outputs);
            let pipeline = link(device, Kernel::custom(name, source), &module, entry_point.as_deref(), layout, true);
            (module, pipeline, scopes.close())
        };
        match answer.await {
            Ok(()) => {}
            Err(Refusal::Other(reason)) => {
                let message = first_error(&module.get_compilation_info().await, source).unwrap_or_else(|| {
                    let layout = format!("{params_bytes} bytes of parameters, {inputs} inputs and {outputs} outputs");
                    format!("{}\nIt was declared with {layout}, bound in that order in group 0.", reason.trim())
                });
                return Err(Error::Shader { kernel: name.clone(), message });
            }
            Err(memory) => return Err(memory.during("compiling a kernel")),
        }
        let accepted_sizes = Mutex::new(vec![u64::MAX; inputs + outputs]);
        Ok(Compiled { definition, pipeline: Arc::new(pipeline), accepted_sizes })
    }

    /// Records one dispatch of `compiled`. `bindings` are its inputs and then its outputs.
    pub(crate) fn record_custom(
        &self,
        compiled: &Compiled,
        params: &[u8],
        bindings: Vec<Binding<&Buffer>>,
        [groups, y, z]: [u32; 3],
        cost: Cost,
    ) -> Result<()> {
        self.check_alive()?;
        let sizes: Vec<_> = bindings.iter().map(|binding| binding.size).collect();
        let buffers: Vec<_> = bindings.iter().map(|binding| binding.buffer.clone()).collect();
        let mut places =
            bindings.iter().zip(0..).map(|(&Binding { offset, size, .. }, buffer)| Binding { buffer, offset, size });
        let (inputs, outputs) = (places.by_ref().take(compiled.definition.inputs).collect(), places.collect());
        let (kernel, params) = (compiled.pipeline.kernel.clone(), Params::from_bytes(params));
        let dispatch = Dispatch { kernel, params, inputs, outputs, groups, custom_grid: Some([y, z]), cost };
        self.prepare_to_use(&buffers)?;
        let command = Command::Dispatch(RecordedDispatch::new(
            &CompiledDispatch::new(compiled.pipeline.clone(), dispatch),
            &buffers,
        ));

        // wgpu finds a binding too small for the shader's type only while encoding, which would fail the whole batch.
        let mut accepted = compiled.accepted_sizes.lock();
        if sizes.iter().zip(&*accepted).any(|(size, accepted)| size < accepted) {
            let params = self.context().batch.lock().params.clone();
            Replay::prepare(self.wgpu_device(), &params, &[0], [&command]).map_err(|refusal| {
                let got =
                    format!("tensors that {} cannot bind ({})", compiled.definition.name, refusal.reason().trim());
                Error::invalid("CustomKernel", got, "tensors as large as the shader's types")
            })?;
            accepted.iter_mut().zip(sizes).for_each(|(accepted, size)| *accepted = size.min(*accepted));
        }
        drop(accepted);
        self.enqueue([(self.capabilities().estimated_seconds(cost), command)].into_iter())
    }
}

/// The compiler's first error, with the line's number and text.
fn first_error(info: &wgpu::CompilationInfo, source: &str) -> Option<String> {
    let error = info.messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error)?;
    let message = error.message.trim();
    let Some(location) = error.location else { return Some(message.to_owned()) };
    let line = source.lines().nth(location.line_number.saturating_sub(1) as usize).unwrap_or_default().trim();
    // naga quotes the line itself, and browsers do not.
    let quote = if message.contains(line) { String::new() } else { format!("\n    {line}") };
    Some(format!("line {}: {message}{quote}", location.line_number))
}
