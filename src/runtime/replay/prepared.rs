//! Commands that are ready to be encoded many times.

use crate::runtime::device::scope::{Refusal, checked};
use crate::runtime::submit::bind_groups::BindGroups;
use crate::runtime::submit::command::Command;
use crate::runtime::submit::encode::encode_transfer;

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

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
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
