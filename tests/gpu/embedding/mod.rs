//! Embedding the crate in an application with its own device, kernels, frame loop and executor.

mod custom;
mod device;
mod executors;
mod precompile;
mod replay;

use ridgepoint::wgpu::{self, util::DeviceExt};
use ridgepoint::{Gpu, Tensor};

/// A buffer of the application's own that holds `values`.
fn buffer_of(gpu: &Gpu, values: &[f32], usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents: bytemuck::cast_slice(values), usage };
    gpu.wgpu_device().create_buffer_init(&descriptor)
}

/// Submits what `encode` puts in an encoder of the application's own.
fn submit(gpu: &Gpu, encode: impl FnOnce(&mut wgpu::CommandEncoder)) {
    let mut encoder = gpu.wgpu_device().create_command_encoder(&Default::default());
    encode(&mut encoder);
    gpu.wgpu_queue().submit([encoder.finish()]).expect("the queue takes it");
}

fn vector(gpu: &Gpu, values: &[f32]) -> Tensor {
    Tensor::from_slice(gpu, &[values.len()], values).unwrap()
}
