//! Keeping bind groups for dispatches that bind the same ranges again, since making one costs as much as many dispatches.

use std::num::NonZeroU64;

use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::runtime::memory::pool::Holder;
use crate::runtime::submit::command::RecordedDispatch;
use crate::runtime::{Params, Workarounds};

/// A program that keeps making tensors of new sizes leaves bind groups that are never used again.
const MAX_KEPT: usize = 4096;

/// Bind groups on one buffer of parameters. Each keeps its buffers' memory from the driver until it is forgotten.
#[derive(Debug)]
pub(crate) struct BindGroups {
    device: wgpu::Device,
    params: wgpu::Buffer,
    /// Whether each bind group has its parameters' offset built in.
    fixes_offsets: bool,
    made: HashMap<Key, Made>,
}

/// The pipeline's layout, the parameters' offset, and a buffer, an offset and a size for each tensor.
type Key = (u64, u32, SmallVec<[[u64; 3]; 4]>);

#[derive(Debug)]
struct Made {
    group: wgpu::BindGroup,
    is_all_pooled: bool,
}

impl BindGroups {
    pub fn new(device: wgpu::Device, params: wgpu::Buffer) -> Self {
        let fixes_offsets = Workarounds::of(&device.adapter_info(), device.features()).fixed_params_offsets;
        Self { device, params, fixes_offsets, made: HashMap::default() }
    }

    /// The bind group and the dynamic offset for `launch`, whose parameters are at `offset`.
    pub fn get(&mut self, launch: &RecordedDispatch, offset: u32) -> (&wgpu::BindGroup, u32) {
        let fixed = if self.fixes_offsets { offset } else { 0 };
        let ranges = launch.bindings().map(|binding| [binding.buffer.number(), binding.offset, binding.size]);
        let made =
            self.made.entry((launch.step.pipeline.layout.number, fixed, ranges.collect())).or_insert_with(|| Made {
                group: create(&self.device, &self.params, fixed.into(), launch),
                is_all_pooled: launch.bindings().all(|binding| binding.buffer.is_pooled()),
            });
        (&made.group, offset - fixed)
    }

    /// Forgets whatever could keep memory that is no longer in use. Only the pool tells when a buffer is done with.
    pub fn prune(&mut self, pool_has_freed: bool) {
        if pool_has_freed || self.made.len() > MAX_KEPT {
            self.made.clear();
        }
        self.made.retain(|_, made| made.is_all_pooled);
    }
}

fn create(
    device: &wgpu::Device,
    params: &wgpu::Buffer,
    params_offset: u64,
    launch: &RecordedDispatch,
) -> wgpu::BindGroup {
    let tensors = launch.bindings().map(|binding| (binding.buffer.raw(), binding.offset, binding.size));
    let entries: Vec<_> = (std::iter::once((params, params_offset, Params::MAX_BYTES as u64)).chain(tensors).zip(0..))
        .map(|((buffer, offset, size), binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                // Plans round sizes up to 16 bytes, and a caller's buffer may end at any word.
                size: NonZeroU64::new(size.min((buffer.size() - offset) / 4 * 4)),
            }),
        })
        .collect();
    let layout = &launch.step.pipeline.layout.raw;
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl Holder for Mutex<BindGroups> {
    fn let_go(&self) {
        if let Some(mut bind_groups) = self.try_lock() {
            bind_groups.prune(true);
        }
    }
}
