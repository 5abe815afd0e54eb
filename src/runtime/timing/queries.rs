//! A set of timestamp queries. Metal allows a process only 32, so none may outlive its use.

use std::ops::Deref;
use std::sync::Arc;

use crate::runtime::Workarounds;
use crate::runtime::device::scope::{Refusal, checked};

/// Whatever will use the set holds a clone.
#[derive(Clone, Debug)]
pub(crate) struct Queries(Arc<Set>);

#[derive(Debug)]
struct Set {
    raw: wgpu::QuerySet,
    needs_destroying: bool,
}

impl Queries {
    /// Room for the start and the end of `passes` passes.
    pub fn new(device: &wgpu::Device, passes: u32, workarounds: Workarounds) -> Result<Self, Refusal> {
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 * passes };
        let raw = checked(device, || device.create_query_set(&descriptor))?;
        Ok(Self(Arc::new(Set { raw, needs_destroying: workarounds.destroy_explicitly })))
    }

    pub fn around_pass(&self, pass: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: self,
            beginning_of_pass_write_index: Some(2 * pass),
            end_of_pass_write_index: Some(2 * pass + 1),
        }
    }
}

impl Deref for Queries {
    type Target = wgpu::QuerySet;

    fn deref(&self) -> &wgpu::QuerySet {
        &self.0.raw
    }
}

impl Drop for Set {
    fn drop(&mut self) {
        if self.needs_destroying {
            self.raw.destroy();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn for_a_browser_a_dropped_set_is_destroyed() {
        let required_features = wgpu::Features::TIMESTAMP_QUERY;
        let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor { required_features, ..Default::default() });
        for destroy_explicitly in [false, true] {
            let queries =
                Queries::new(&device, 1, Workarounds { destroy_explicitly, ..Workarounds::NONE }).ok().unwrap();
            let mut encoder = device.create_command_encoder(&Default::default());
            let timestamp_writes = Some(queries.around_pass(0));
            drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }));
            drop(queries);
            assert_eq!(checked(&device, || queue.submit([encoder.finish()])).is_err(), destroy_explicitly);
        }
    }
}
