//! The steps that a batch or a sequence is made of.

use std::slice::from_ref;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::runtime::memory::buffer::Contents;
use crate::runtime::memory::ledger::Memory;
use crate::runtime::shader::compiled::CompiledDispatch;
use crate::runtime::timing::queries::Queries;
use crate::runtime::{Binding, Buffer};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Dispatch(RecordedDispatch),
    Upload { staged: Memory, offset: u64, into: Binding<Contents> },
    Download { from: Binding<Contents>, readback: Memory },
    Clear(Contents),
    ResolveTimestamps { queries: Queries, count: u32, into: Contents },
}

/// A step and its buffers.
#[derive(Clone, Debug)]
pub(crate) struct RecordedDispatch {
    pub step: Arc<CompiledDispatch>,
    /// One for each of the step's bindings.
    buffers: SmallVec<[Contents; 4]>,
}

impl RecordedDispatch {
    pub fn new(step: &Arc<CompiledDispatch>, buffers: &[Buffer]) -> Self {
        let buffers = step.bindings.iter().map(|binding| buffers[binding.buffer].contents().clone()).collect();
        Self { step: Arc::clone(step), buffers }
    }

    pub fn bindings(&self) -> impl Iterator<Item = Binding<&Contents>> {
        let ranges = self.step.bindings.iter();
        ranges.zip(&self.buffers).map(|(&Binding { offset, size, .. }, buffer)| Binding { buffer, offset, size })
    }
}

impl Command {
    pub fn inputs(&self) -> &[Contents] {
        match self {
            Self::Dispatch(launch) => &launch.buffers[..launch.step.inputs],
            Self::Download { from, .. } => from_ref(&from.buffer),
            Self::Upload { .. } | Self::Clear(_) | Self::ResolveTimestamps { .. } => &[],
        }
    }

    pub fn outputs(&self) -> &[Contents] {
        match self {
            Self::Dispatch(launch) => &launch.buffers[launch.step.inputs..],
            Self::Upload { into, .. } => from_ref(&into.buffer),
            Self::Clear(contents) | Self::ResolveTimestamps { into: contents, .. } => from_ref(contents),
            Self::Download { .. } => &[],
        }
    }

    /// Fails if the work behind an input did.
    pub fn check_inputs(&self) -> Result<()> {
        self.inputs().iter().try_for_each(Contents::check)
    }

    /// Marks what this command should have written, so that reading it is an error and never stale data.
    pub fn spoil_outputs(&self, cause: &Error) {
        self.outputs().iter().for_each(|output| output.spoil(cause));
    }

    /// Its arithmetic, unless that is only a caller's word for a kernel of their own.
    pub fn known_flops(&self) -> f64 {
        self.launch().filter(|it| !it.step.pipeline.kernel.is_custom()).map_or(0.0, |it| it.step.cost.flops())
    }

    pub fn launch(&self) -> Option<&RecordedDispatch> {
        if let Self::Dispatch(launch) = self { Some(launch) } else { None }
    }
}
