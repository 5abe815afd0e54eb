//! Compiling each kernel once.

use std::num::NonZeroU64;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::poison;
use crate::runtime::device::numbered::Numbered;
use crate::runtime::device::scope::{Refusal, checked};
use crate::runtime::{Dispatch, Kernel, Params, Workarounds};
use crate::{Error, Result};

pub(crate) type Layout = Numbered<wgpu::BindGroupLayout>;

/// Changes a kernel's WGSL, in a test.
pub type Tamper = fn(&Kernel, String) -> String;

#[derive(Debug, PartialEq)]
pub(crate) struct Pipeline {
    pub kernel: Kernel,
    pub raw: wgpu::ComputePipeline,
    pub layout: Layout,
}

#[derive(Debug)]
pub(crate) struct Pipelines {
    shader_checks: bool,
    poison_workgroups: bool,
    tamper: Option<Tamper>,
    /// A failure is kept too, since a compiler may take seconds to reach it.
    compiled: RwLock<HashMap<Kernel, Result<Arc<Pipeline>>>>,
    /// By their numbers of inputs and outputs.
    layouts: Mutex<HashMap<(usize, usize), Layout>>,
    /// Held while compiling, for a driver that cannot do so on two threads.
    turn: Option<Mutex<()>>,
}

impl Pipelines {
    pub fn new(shader_checks: bool, poison_workgroups: bool, tamper: Option<Tamper>, workarounds: Workarounds) -> Self {
        let turn = workarounds.one_compile_at_a_time.then(Mutex::default);
        Self { shader_checks, poison_workgroups, tamper, compiled: RwLock::default(), layouts: Mutex::default(), turn }
    }

    pub fn count(&self) -> usize {
        self.compiled.read().values().flatten().count()
    }

    /// Keeps other threads from compiling, where the driver needs that.
    pub fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        self.turn.as_ref().map(Mutex::lock)
    }

    /// The pipeline that runs `dispatch`, compiled on first use.
    pub fn get<B>(&self, device: &wgpu::Device, dispatch: &Dispatch<B>) -> Result<Arc<Pipeline>> {
        let kernel = &dispatch.kernel;
        let cached = || self.compiled.read().get(kernel).cloned();
        if let Some(outcome) = cached() {
            return outcome;
        }
        let mut source = self.tamper.iter().fold(kernel.source()?, |source, tamper| tamper(kernel, source));
        if self.poison_workgroups {
            source = poison::workgroup_memory(&source)
                .map_err(|message| Error::Shader { kernel: kernel.to_string(), message })?;
        }
        let _turn = self.take_turn();
        if let Some(outcome) = cached() {
            return outcome;
        }
        log::debug!("compiling {kernel}");
        let (inputs, outputs) = (dispatch.inputs.len(), dispatch.outputs.len());
        let pipeline = checked(device, || {
            let create = || create_layout(device, Params::MAX_BYTES, inputs, outputs);
            let layout = self.layouts.lock().entry((inputs, outputs)).or_insert_with(create).clone();
            self.compile(device, kernel, &source, layout)
        });
        let outcome = match pipeline {
            Ok(pipeline) => Ok(Arc::new(pipeline)),
            Err(Refusal::Other(message)) => {
                Err(Error::Shader { kernel: kernel.to_string(), message: diagnose(device, &source).unwrap_or(message) })
            }
            Err(memory) => return Err(memory.during("compiling a kernel")),
        };
        // Where two threads have compiled it, both take the first one's.
        self.compiled.write().entry(kernel.clone()).or_insert(outcome).clone()
    }

    fn compile(&self, device: &wgpu::Device, kernel: &Kernel, source: &str, layout: Layout) -> Pipeline {
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.bounds_checks = self.shader_checks;
        checks.force_loop_bounding = self.shader_checks;
        // SAFETY: `source` is one of the embedded kernels. Their loops end, and their indices stay within their
        // bindings: plans derive both from validated layouts, and the kernels clamp whatever comes from data.
        let module = unsafe { device.create_shader_module_trusted(module_descriptor(kernel.name(), source), checks) };
        // Kernels write workgroup memory before they read it, and zeroing is done by a single thread on Metal.
        link(device, kernel.clone(), &module, Some("main"), layout, self.shader_checks)
    }
}

pub(crate) fn link(
    device: &wgpu::Device,
    kernel: Kernel,
    module: &wgpu::ShaderModule,
    entry_point: Option<&str>,
    layout: Layout,
    zero_initialize_workgroup_memory: bool,
) -> Pipeline {
    let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(&layout.raw)],
        immediate_size: 0,
    });
    let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(&kernel.label()),
        layout: Some(&pipeline_layout),
        module,
        entry_point,
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory,
            ..Default::default()
        },
        cache: None,
    });
    Pipeline { kernel, raw, layout }
}

pub(crate) fn module_descriptor<'a>(name: &'a str, source: &'a str) -> wgpu::ShaderModuleDescriptor<'a> {
    wgpu::ShaderModuleDescriptor { label: Some(name), source: wgpu::ShaderSource::Wgsl(source.into()) }
}

/// The compiler's own words on `source`, with the line, which wgpu leaves out of its error.
#[cfg(not(target_arch = "wasm32"))]
fn diagnose(device: &wgpu::Device, source: &str) -> Option<String> {
    let mut module = None;
    // The refusal is expected. The scope only keeps it from the device's error handler.
    let _ = checked(device, || module = Some(device.create_shader_module(module_descriptor("kernel", source))));
    pollster::block_on(module?.get_compilation_info()).messages.into_iter().next().map(|first| first.message)
}

#[cfg(target_arch = "wasm32")]
fn diagnose(_device: &wgpu::Device, _source: &str) -> Option<String> {
    None
}

pub(crate) fn create_layout(device: &wgpu::Device, params_bytes: usize, inputs: usize, outputs: usize) -> Layout {
    let params = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: NonZeroU64::new(params_bytes as u64),
    };
    let tensors = (0..inputs + outputs).map(|index| wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: index < inputs },
        has_dynamic_offset: false,
        min_binding_size: None,
    });
    let entries: Vec<_> = (std::iter::once(params).chain(tensors).zip(0..))
        .map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        })
        .collect();
    Layout::new(device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries }))
}
