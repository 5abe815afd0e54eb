//! Standing in for the device behind a `ridgepoint::Gpu`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use ridgepoint::Gpu;
use ridgepoint::internal::runtime::{Binding, Dispatch, Executor, Kernel};

use crate::{Buffer, Counts, Fault, FaultKind, Launch, Options, Shader};

/// Holds tensors in the host's memory, and runs their kernels.
#[derive(Debug)]
pub struct Simulator {
    options: Options,
    buffers: Mutex<HashMap<u64, Vec<u8>>>,
}

impl Simulator {
    /// A handle that plans as `gpu` does, and whose work is simulated. A fault is an [`ridgepoint::Error::Shader`].
    pub fn behind(gpu: &Gpu, options: Options) -> Gpu {
        let options = Options { aligns_fragments: !gpu.capabilities().workarounds.scalar_fragments, ..options };
        let simulator = Arc::new(Self { options, buffers: Mutex::default() });
        gpu.with_overrides(|overrides| overrides.executor = Some(simulator))
    }
}

impl Executor for Simulator {
    fn allocate(&self, buffer: u64, bytes: u64) {
        // Bindings may reach to the end of a quad.
        self.buffers.lock().insert(buffer, vec![0xff; bytes.max(1).next_multiple_of(16) as usize]);
    }

    fn write(&self, buffer: u64, data: &[u8]) {
        self.buffers.lock().entry(buffer).or_default()[..data.len()].copy_from_slice(data);
    }

    fn clear(&self, buffer: u64) {
        self.buffers.lock().entry(buffer).or_default().fill(0);
    }

    fn dispatch(&self, dispatch: &Dispatch<u64>) -> Result<(), String> {
        let mut buffers = self.buffers.lock();
        let range = |binding: &Binding<u64>| binding.offset as usize..(binding.offset + binding.size) as usize;
        let bound = |binding: &Binding<u64>| &buffers[&binding.buffer][range(binding)];
        // Copies, since two outputs may be parts of one buffer.
        let mut outputs: Vec<_> = dispatch.outputs.iter().map(|binding| bound(binding).to_vec()).collect();
        run(dispatch, dispatch.inputs.iter().map(bound), &mut outputs, &self.options)
            .map_err(|fault| fault.to_string())?;
        for (binding, output) in dispatch.outputs.iter().zip(outputs) {
            buffers.entry(binding.buffer).or_default()[range(binding)].copy_from_slice(&output);
        }
        Ok(())
    }

    fn read(&self, buffer: u64, range: Range<u64>) -> Vec<u8> {
        self.buffers.lock()[&buffer][range.start as usize..range.end as usize].to_vec()
    }
}

/// The counts of a traced `dispatch`. It runs on zeros, so a model's weights take no time to make.
pub fn count(dispatch: &Dispatch<()>, options: Options) -> Result<Counts, Fault> {
    let zeros = |bindings: &[Binding<()>]| bindings.iter().map(|binding| vec![0; binding.size as usize]).collect();
    let (inputs, mut outputs): (Vec<_>, Vec<_>) = (zeros(&dispatch.inputs), zeros(&dispatch.outputs));
    run(
        dispatch,
        inputs.iter().map(Vec::as_slice),
        &mut outputs,
        &Options { counts: true, aligns_fragments: false, ..options },
    )
}

/// `kernel`, parsed once for all callers.
pub fn shader_of(kernel: &Kernel) -> Result<Arc<Shader>, Fault> {
    static PARSED: LazyLock<Mutex<HashMap<Kernel, Arc<Shader>>>> = LazyLock::new(Mutex::default);
    if let Some(shader) = PARSED.lock().get(kernel) {
        return Ok(Arc::clone(shader));
    }
    let source = kernel.source().map_err(|error| Fault { kind: FaultKind::Unusable, message: error.to_string() })?;
    let shader = Arc::new(Shader::new(&kernel.to_string(), &source)?);
    PARSED.lock().insert(kernel.clone(), Arc::clone(&shader));
    Ok(shader)
}

fn run<'a, B>(
    dispatch: &'a Dispatch<B>,
    inputs: impl Iterator<Item = &'a [u8]>,
    outputs: &'a mut [Vec<u8>],
    options: &Options,
) -> Result<Counts, Fault> {
    let buffers = inputs.map(Buffer::Read).chain(outputs.iter_mut().map(|bytes| Buffer::Write(bytes))).collect();
    let launch = Launch { grid: dispatch.grid(), params: dispatch.params.words(), buffers };
    shader_of(&dispatch.kernel)?.run(launch, options)
}
