//! Working on a device, and on buffers, that the caller owns.

use std::num::NonZeroU64;
use std::sync::Arc;

use wgpu::BufferUsages;

use super::builder::{descriptor_with, useful_features};
use crate::runtime::device::scope::checked;
use crate::runtime::memory::ledger::Memory;
use crate::runtime::{Buffer, Gpu, GpuBuilder};
use crate::{Error, Result};

impl Gpu {
    /// Works on the caller's device, with whatever features it has. Its compute limits must be WebGPU's defaults or
    /// more. [`GpuBuilder::build_on`] takes options too.
    ///
    /// The device's error handler and device-lost callback stay the caller's. While something waits for a result, a
    /// thread of this crate polls the device, so the caller's own wgpu callbacks may run on that thread.
    ///
    /// ```
    /// use ridgepoint::{Gpu, wgpu};
    ///
    /// let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    /// let (device, queue) = pollster::block_on(adapter.request_device(&Gpu::device_descriptor(&adapter)))?;
    /// let gpu = Gpu::from_wgpu(&adapter, device.clone(), queue.clone())?;
    /// assert_eq!(gpu.wgpu_device(), &device);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_wgpu(adapter: &wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        Self::builder().build_on(adapter, device, queue)
    }

    /// What to request of `adapter` for full speed: its own limits, and those of subgroups, f16, f64, int64, matrix units
    /// and timestamps that it has. Add the application's features to `required_features`.
    ///
    /// Matrix units are experimental in wgpu, so where the adapter has them this opts in to experimental features.
    pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        descriptor_with(adapter, useful_features())
    }

    /// The device underneath.
    pub fn wgpu_device(&self) -> &wgpu::Device {
        &self.context().device
    }

    /// The queue underneath. Call [`flush`](Self::flush) before a submission that depends on recorded work.
    pub fn wgpu_queue(&self) -> &wgpu::Queue {
        &self.context().queue
    }

    /// Takes the caller's buffer as storage, if this device can bind it.
    pub(crate) fn adopt(&self, raw: wgpu::Buffer) -> Result<Buffer> {
        self.check_alive()?;
        if !raw.usage().contains(BufferUsages::STORAGE) {
            let got = format!("a buffer with {:?}", raw.usage());
            return Err(Error::invalid("from_wgpu", got, "one with BufferUsages::STORAGE"));
        }
        // Found here, a foreign or destroyed buffer does not fail a whole batch of other work.
        checked(self.wgpu_device(), || bind_first_word(self.wgpu_device(), &raw)).map_err(|refusal| {
            let got = format!("a buffer that cannot be bound ({})", refusal.reason().trim());
            Error::invalid("from_wgpu", got, "a live buffer of this device")
        })?;
        Ok(Buffer::unpooled(Memory::of_the_caller(raw)))
    }
}

#[doc(hidden)]
#[cfg(not(target_arch = "wasm32"))]
impl Gpu {
    /// A handle with no GPU and no driver behind it, for tracing plans and for executors. It needs wgpu's `noop` feature.
    pub fn without_device() -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        (descriptor.backends, descriptor.backend_options.noop.enable) = (wgpu::Backends::NOOP, true);
        let refuse = |reason: String| Error::Device { action: "opening wgpu's no-op device".into(), reason };
        let adapter = pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()));
        let adapter = adapter.map_err(|error| refuse(error.to_string()))?;
        let opened = pollster::block_on(adapter.request_device(&Default::default()));
        let (device, queue) = opened.map_err(|error| refuse(error.to_string()))?;
        let mut options = Self::builder();
        options.tuning.mode = crate::Tuning::Off;
        Self::assemble(&adapter, device, queue, Arc::default(), &options)
    }
}

impl GpuBuilder {
    /// [`Gpu::from_wgpu`] with these options, of which only [`adapter`](Self::adapter) has no effect.
    pub fn build_on(self, adapter: &wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Result<Gpu> {
        let refuse = |got: String, takes: &str| Err(Error::invalid("from_wgpu", got, takes));
        check_adapter(&adapter.get_info(), &device.adapter_info())?;
        if !is_queue_of(&device, &queue) {
            return refuse("the queue of another device".into(), "the queue that came with the device");
        }
        let shortfalls = shortfalls(&device.limits());
        if !shortfalls.is_empty() {
            let got = format!("a device whose {}", shortfalls.join(", and whose "));
            return refuse(got, "WebGPU's default compute limits or more; `Gpu::device_descriptor` asks for them");
        }
        Gpu::assemble(adapter, device, queue, Arc::default(), &self.with_environment()?)
    }
}

/// Refuses a `given` adapter that is not the device's `own`.
pub fn check_adapter(given: &wgpu::AdapterInfo, own: &wgpu::AdapterInfo) -> Result<()> {
    if given == own {
        return Ok(());
    }
    let name = |info: &wgpu::AdapterInfo| format!("{} ({:?})", info.name, info.backend);
    let got = format!("the adapter {} with a device on {}", name(given), name(own));
    Err(Error::invalid("from_wgpu", got, "the adapter that the device was requested from"))
}

fn is_queue_of(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    // `Device::queue` panics once the device's own queue has been dropped.
    #[cfg(not(target_arch = "wasm32"))]
    if device.as_core().is_some_and(|core| core.get_queue().is_none()) {
        return false;
    }
    device.queue() == *queue
}

/// Each limit that kernels rely on and that is below WebGPU's default. Those for rendering do not matter.
fn shortfalls(limits: &wgpu::Limits) -> Vec<String> {
    const RELEVANT: [&str; 4] = ["buffer", "compute", "bind_group", "bindings"];
    let mut found = Vec::new();
    wgpu::Limits::defaults().check_limits_with_fail_fn(limits, false, |name, needed, has| {
        if RELEVANT.iter().any(|word| name.contains(word)) && !name.contains("vertex") && !name.contains("fragment") {
            found.push(format!("{name} is {has} instead of {needed}"));
        }
    });
    found
}

fn bind_first_word(device: &wgpu::Device, buffer: &wgpu::Buffer) {
    let ty = wgpu::BufferBindingType::Storage { read_only: true };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entries =
        &[wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }];
    let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size: NonZeroU64::new(4) });
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource }];
    drop(device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }));
}

#[cfg(test)]
mod tests {
    use super::shortfalls;

    #[test]
    fn only_compute_limits_can_fall_short() {
        let no_rendering = wgpu::Limits { max_texture_dimension_2d: 0, max_vertex_buffers: 0, ..Default::default() };
        assert_eq!(shortfalls(&no_rendering), [""; 0]);
        let coarse = wgpu::Limits { min_storage_buffer_offset_alignment: 512, ..Default::default() };
        assert_eq!(shortfalls(&coarse), ["min_storage_buffer_offset_alignment is 512 instead of 256"]);
    }
}
