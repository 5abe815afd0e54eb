//! What `cargo xtask browser` checks beside the page: the behaviour that has code of its own in a browser.

use ridgepoint::{CustomKernel, DType, Error, Gpu, Result, Tensor, wgpu};
use wasm_bindgen::prelude::*;

const DOUBLE: &str = "@group(0) @binding(1) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) at: vec3u) {
    x[at.x] *= 2.0;
}";

/// Runs every check, and fails with the first that does.
#[wasm_bindgen]
pub async fn check() -> Result<(), JsError> {
    let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
    let (device, queue) = adapter.request_device(&Default::default()).await?;
    let gpu = Gpu::from_wgpu(&adapter, device, queue)?;
    a_custom_kernel_replays(&gpu).await?;
    a_compile_error_shows_the_line(&gpu).await?;
    a_refused_batch_is_an_error_on_every_later_read(&gpu).await?;
    a_built_in_kernel_that_does_not_compile_is_an_error_on_read(&gpu).await?;
    a_custom_kernel_replays(&gpu).await
}

fn require(holds: bool, what: &str, found: impl std::fmt::Debug) -> Result<(), JsError> {
    if holds { Ok(()) } else { Err(JsError::new(&format!("{what}, but got {found:?}"))) }
}

async fn a_custom_kernel_replays(gpu: &Gpu) -> Result<(), JsError> {
    let double = CustomKernel::<()>::builder("double", DOUBLE).build_async(gpu).await?;
    let x = Tensor::from_slice(gpu, &[2], &[1.0f32, 2.0])?;
    let (sequence, sum) = gpu.capture(|| double.launch(&()).output(&x).run([2, 1, 1]).and_then(|()| x.sum(&[0])))?;
    let mut encoder = gpu.wgpu_device().create_command_encoder(&Default::default());
    sequence.replay(&mut encoder)?;
    sequence.replay(&mut encoder)?;
    gpu.wgpu_queue().submit([encoder.finish()]);
    let sum = sum.start_read::<f32>()?.await?;
    require(sum == [12.0], "two replays should give 12", sum)
}

async fn a_compile_error_shows_the_line(gpu: &Gpu) -> Result<(), JsError> {
    let built = CustomKernel::<()>::builder("typo", DOUBLE.replace("2.0", "two")).build_async(gpu).await;
    let message = built.err().map(|error| error.to_string()).unwrap_or_default();
    require(message.contains("line 3") && message.contains("x[at.x] *= two;"), "line 3 should be shown", message)
}

async fn a_refused_batch_is_an_error_on_every_later_read(gpu: &Gpu) -> Result<(), JsError> {
    let (x, bystander) = (Tensor::zeros(gpu, &[4], DType::F32)?, Tensor::from_slice(gpu, &[1], &[7.0f32])?);
    let buffer = x.as_wgpu()?.buffer().clone();
    let lost = x.add(&x)?;
    buffer.destroy();
    // This read shares the refused batch, and the next batch is submitted before the browser has answered.
    let in_the_batch = bystander.start_read::<f32>()?;
    let dependent = lost.add(&lost)?;
    gpu.flush()?;
    for read in [dependent.to_vec_async::<f32>().await, lost.to_vec_async().await, in_the_batch.await] {
        require(matches!(read, Err(Error::Device { .. })), "a read of a refused batch should fail", read)?;
    }
    let unharmed = bystander.to_vec_async::<f32>().await?;
    require(unharmed == [7.0], "another tensor should keep its value", unharmed)
}

async fn a_built_in_kernel_that_does_not_compile_is_an_error_on_read(gpu: &Gpu) -> Result<(), JsError> {
    // Plans for features that this device lacks, so that the browser rejects the kernel.
    let mut claimed = gpu.capabilities().clone();
    (claimed.subgroups, claimed.max_workgroup_size) = (Some((8, 8)), 1024);
    let misled = gpu.with_overrides(|overrides| overrides.capabilities = Some(claimed));
    let sum = Tensor::zeros(&misled, &[4, 4096], DType::F32)?.sum(&[1])?.to_vec_async::<f32>().await;
    require(matches!(sum, Err(Error::Device { .. })), "a read after a failed compile should fail", sum)
}
