//! Operations that were captured once and can run many times.

use std::fmt;

use crate::runtime::device::scope::{Refusal, checked, create_buffer};
use crate::runtime::memory::bind_groups::BindGroups;
use crate::runtime::replay::capture::Capture;
use crate::runtime::submit::command::Command;
use crate::runtime::submit::encode::encode_transfer;
use crate::runtime::submit::packing::Packing;
use crate::runtime::{Buffer, Gpu, Params};
use crate::{Cost, Error, Result};

/// Operations that [`Gpu::capture`] planned, compiled and bound. It keeps the memory of every tensor that they use.
pub struct Sequence {
    gpu: Gpu,
    commands: Vec<(f64, Command)>,
    buffers: Vec<Buffer>,
    replay: Replay,
}

impl Sequence {
    pub(crate) fn new(gpu: &Gpu, capture: Capture) -> Result<Self> {
        let Capture { commands, held, .. } = capture;
        let (device, listed) = (gpu.wgpu_device(), commands.iter().map(|(_, command)| command));
        let Packing { bytes, offsets } = Packing::of(listed.clone(), Packing::alignment(device));
        // The last dispatch binds as many bytes as any does.
        let size = (bytes.len() + Params::MAX_BYTES) as u64;
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let params = Buffer::unpooled(gpu.with_memory(|| create_buffer(device, size, usage, 0))?);
        gpu.upload(&params, &bytes)?;
        gpu.flush()?;
        let replay = Replay::prepare(device, params.contents().raw(), &offsets, listed);
        let replay = replay.map_err(|refusal| refusal.during("capturing a sequence"))?;
        Ok(Self { gpu: gpu.clone(), commands, buffers: held.into_values().chain([params]).collect(), replay })
    }

    /// Encodes the operations into `encoder`, which is of the same device, after what it already holds. They run when
    /// the caller submits it, and after every operation that was called before this.
    ///
    /// It plans, compiles, allocates and waits for nothing. The caller chooses what shares a submission, so a
    /// sequence that might meet the driver's watchdog is better [`run`](Self::run).
    pub fn replay(&self, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        if self.gpu.is_capturing() {
            return Err(Error::invalid("replay", "a call within a capture", "a call outside one; `run` works in both"));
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
        self.gpu.hold_in_capture(&self.buffers);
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

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sequence({} dispatches)", self.dispatches())
    }
}

/// Commands with their bind groups made, so that encoding them is nothing but calls to wgpu.
pub(crate) struct Replay(Vec<Stage>);

enum Stage {
    Pass(Vec<PreparedDispatch>),
    Transfer(Command),
}

struct PreparedDispatch {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    params_offset: u32,
    grid: [u32; 3],
}

impl Replay {
    /// Binds `commands` to `params`, which has their parameters at `offsets`. It encodes them once for nothing, so
    /// that a fault shows here and not in the caller's encoder.
    pub fn prepare<'a>(
        device: &wgpu::Device,
        params: &wgpu::Buffer,
        offsets: &[u32],
        commands: impl IntoIterator<Item = &'a Command>,
    ) -> Result<Self, Refusal> {
        checked(device, || {
            let mut bind_groups = BindGroups::new(device.clone(), params.clone());
            let (mut stages, mut offsets) = (Vec::new(), offsets.iter());
            for command in commands {
                let Some(launch) = command.launch() else {
                    stages.push(Stage::Transfer(command.clone()));
                    continue;
                };
                let (bind_group, params_offset) =
                    bind_groups.get(launch, *offsets.next().expect("each launch has one"));
                let bind_group = bind_group.clone();
                let bound = PreparedDispatch {
                    pipeline: launch.step.pipeline.raw.clone(),
                    bind_group,
                    params_offset,
                    grid: launch.step.grid,
                };
                match stages.last_mut() {
                    Some(Stage::Pass(pass)) => pass.push(bound),
                    _ => stages.push(Stage::Pass(vec![bound])),
                }
            }
            let (replay, mut encoder) = (Self(stages), device.create_command_encoder(&Default::default()));
            replay.encode(&mut encoder);
            drop(encoder.finish());
            replay
        })
    }

    fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        for stage in &self.0 {
            match stage {
                Stage::Transfer(command) => encode_transfer(command, encoder),
                Stage::Pass(dispatches) => {
                    let descriptor = wgpu::ComputePassDescriptor { label: Some("ridgepoint"), timestamp_writes: None };
                    let mut pass = encoder.begin_compute_pass(&descriptor);
                    // wgpu skips a pipeline that is already set.
                    for &PreparedDispatch { ref pipeline, ref bind_group, params_offset, grid: [x, y, z] } in dispatches
                    {
                        pass.set_pipeline(pipeline);
                        pass.set_bind_group(0, bind_group, &[params_offset]);
                        pass.dispatch_workgroups(x, y, z);
                    }
                }
            }
        }
    }
}
