//! Operations that were captured once and can run many times.

use std::fmt;

use super::Gpu;
use crate::runtime::memory::ledger::Charge;
use crate::runtime::replay::captured::Captured;
use crate::runtime::replay::prepared::Replay;
use crate::runtime::submit::command::Command;
use crate::runtime::submit::packing::Packing;
use crate::runtime::{Buffer, Params};
use crate::{Cost, Error, Result};

/// Operations that [`Gpu::capture`] planned, compiled and bound. It keeps the memory of every tensor that they use.
pub struct Sequence {
    gpu: Gpu,
    commands: Vec<(f64, Command)>,
    buffers: Vec<Buffer>,
    replay: Replay,
}

impl Sequence {
    pub(crate) fn new(gpu: &Gpu, captured: Captured) -> Result<Self> {
        let Captured { commands, held, .. } = captured;
        let (device, listed) = (gpu.wgpu_device(), commands.iter().map(|(_, command)| command));
        let Packing { bytes, offsets } = Packing::of(listed.clone(), Packing::alignment(device));
        // The last dispatch binds as many bytes as any does.
        let size = (bytes.len() + Params::MAX_BYTES) as u64;
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let create = || gpu.context().pool.create_other(size, usage, Charge::Limited);
        let params = Buffer::unpooled(gpu.with_memory(create)?);
        gpu.upload(&params, &bytes)?;
        gpu.flush()?;
        let replay = Replay::prepare(device, params.contents().raw(), &offsets, listed);
        let replay = replay.map_err(|refusal| refusal.during("capturing a sequence"))?;
        Ok(Self { gpu: gpu.clone(), commands, buffers: held.into_values().chain([params]).collect(), replay })
    }

    /// Encodes the operations into `encoder`, after what it already holds. They run when the caller submits it, and
    /// after every operation that was called before this.
    ///
    /// `encoder` must be of the same device. Another's is an error here, or in a browser when it is submitted.
    ///
    /// It plans, compiles, allocates and waits for nothing. The caller chooses what shares a submission, so a
    /// sequence that might meet the driver's watchdog is better [`run`](Self::run).
    pub fn replay(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        if self.gpu.is_capturing() {
            return Err(Error::invalid("replay", "a call within a capture", "a call outside one; `run` works in both"));
        }
        #[cfg(not(target_arch = "wasm32"))]
        if is_foreign(encoder, self.gpu.wgpu_device()) {
            return Err(Error::invalid("replay", "an encoder of another device", "one of the device that captured it"));
        }
        self.gpu.flush_recorded()?;
        // The encoder may outlive the sequence, so its buffers can never go back to the pool.
        self.buffers.iter().try_for_each(|buffer| buffer.lend().map(drop))?;
        self.replay.encode(encoder);
        Ok(())
    }

    /// Records the operations in the crate's own batches, as calling them again would, without planning them again.
    /// A profiler sees them.
    pub fn run(&self) -> Result<()> {
        self.gpu.prepare_to_use(&self.buffers)?;
        self.gpu.enqueue(self.commands.iter().cloned())
    }

    /// How many dispatches one replay makes.
    pub fn dispatches(&self) -> usize {
        self.costs().count()
    }

    /// The work of those dispatches.
    pub fn cost(&self) -> Cost {
        self.costs().sum()
    }

    fn costs(&self) -> impl Iterator<Item = Cost> {
        self.commands.iter().filter_map(|(_, command)| Some(command.launch()?.step.cost))
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn is_foreign(encoder: &wgpu::CommandEncoder, device: &wgpu::Device) -> bool {
    use wgpu::wgc::resource::ParentDevice;
    encoder.as_core().zip(device.as_core()).is_some_and(|(encoder, device)| encoder.same_device(&device).is_err())
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sequence({} dispatches)", self.dispatches())
    }
}
