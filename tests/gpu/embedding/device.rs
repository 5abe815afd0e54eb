//! The caller's device and buffers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use pollster::block_on;
use ridgepoint::internal::runtime::check_adapter;
use ridgepoint::wgpu::{self, BufferUsages as Usage};
use ridgepoint::{Attention, DType, Error, Gpu, Result, Tensor};

use super::{buffer_of, submit, vector};
use crate::support::{assert_refused, counting, gpu, untuned, values};

/// The application's own handle on the adapter that the other tests use.
fn adapter() -> &'static wgpu::Adapter {
    // An instance lasts as long as its adapter, and dropping one can unload a driver that another test still uses.
    static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        block_on(instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() }))
            .unwrap()
    });
    &ADAPTER
}

fn device_with(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    block_on(adapter().request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() })).unwrap()
}

fn borrowed() -> Gpu {
    let (device, queue) = device_with(wgpu::Limits::defaults());
    Gpu::from_wgpu(adapter(), device, queue).unwrap()
}

#[test]
fn a_device_with_default_limits_and_no_features_runs_the_three_kernels() -> Result<()> {
    let gpu = borrowed();
    assert!(gpu.capabilities().subgroups.is_none() && gpu.capabilities().max_workgroup_bytes == 16 << 10);
    let x = counting(&gpu, &[2, 2]);
    assert_eq!(values(&x.matmul(&x)?), [2.0, 3.0, 6.0, 11.0]);
    assert_eq!(values(&x.sum(&[1])?), [1.0, 5.0]);
    let (zeros, v) = (Tensor::zeros(&gpu, &[1, 1, 2, 2], DType::F32)?, x.reshape(&[1, 1, 2, 2])?);
    assert_eq!(values(&Attention::new(&zeros, &zeros, &v).causal(true).run()?), [0.0, 1.0, 1.0, 2.0]);
    Ok(())
}

#[test]
fn the_descriptor_gives_all_that_an_own_device_has_and_options_still_apply() -> Result<()> {
    let (device, queue) = block_on(adapter().request_device(&Gpu::device_descriptor(adapter()))).unwrap();
    let full = Gpu::from_wgpu(adapter(), device.clone(), queue.clone())?;
    let same = format!("{} {}", full.adapter().name(), full.adapter().backend());
    assert_eq!(full.capabilities(), untuned().adapter(same).build()?.capabilities());
    assert_eq!(untuned().subgroups(false).build_on(adapter(), device, queue)?.capabilities().subgroups, None);
    Ok(())
}

#[test]
fn every_shortfall_is_named() {
    let (device, queue) = device_with(wgpu::Limits::downlevel_defaults());
    let named = ["max_storage_buffers_per_shader_stage is 4 instead of 8", "max_compute_workgroup_storage_size"];
    assert_refused(Gpu::from_wgpu(adapter(), device, queue), &named);
}

#[test]
fn an_adapter_or_a_queue_that_is_not_the_devices_is_refused() {
    let ((device, queue), (_, foreign)) = (device_with(Default::default()), device_with(Default::default()));
    // Few machines have a second adapter, so this one is made up.
    let other = wgpu::AdapterInfo { name: "Another GPU".into(), ..adapter().get_info() };
    assert_refused(check_adapter(&other, &device.adapter_info()), &["Another GPU", "requested from"]);
    assert_refused(Gpu::from_wgpu(adapter(), device.clone(), foreign.clone()), &["queue of another device"]);
    drop(queue);
    assert_refused(Gpu::from_wgpu(adapter(), device, foreign), &["queue of another device"]);
}

#[test]
fn the_callers_handlers_stay_and_hear_only_the_callers_faults() -> Result<()> {
    let (device, queue) = device_with(Default::default());
    let [errors, losses] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let (on_error, on_loss) = (errors.clone(), losses.clone());
    device.on_uncaptured_error(Arc::new(move |_| _ = on_error.fetch_add(1, Ordering::Relaxed)));
    device.set_device_lost_callback(move |_, _| _ = on_loss.fetch_add(1, Ordering::Relaxed));
    let gpu = Gpu::from_wgpu(adapter(), device.clone(), queue)?;

    let buffer = buffer_of(&gpu, &[1.0; 4], Usage::STORAGE);
    let x = Tensor::from_wgpu(&gpu, &[4], DType::F32, buffer.clone())?;
    let doomed = x.add(&x)?;
    buffer.destroy();
    assert!(matches!(gpu.flush(), Err(Error::Device { .. })));
    assert!(doomed.to_vec::<f32>().is_err() && doomed.as_wgpu().is_err());
    assert_eq!(errors.load(Ordering::Relaxed), 0);
    buffer_of(&gpu, &[], Usage::empty());
    assert_eq!(errors.load(Ordering::Relaxed), 1);

    let y = vector(&gpu, &[1.0]);
    assert_eq!(values(&y), [1.0]);
    device.destroy();
    for outcome in [y.to_vec::<f32>().map(drop), gpu.sync(), y.add(&y).map(drop)] {
        assert!(matches!(outcome, Err(Error::DeviceLost { .. })), "{outcome:?}");
    }
    device.poll(wgpu::PollType::Poll).unwrap();
    assert_eq!([errors, losses].map(|count| count.load(Ordering::Relaxed)), [1, 1]);
    Ok(())
}

#[test]
fn a_buffer_of_any_length_and_a_tensor_share_their_memory() -> Result<()> {
    for len in [1, 3, 4, 6, 67] {
        let buffer = buffer_of(gpu(), &vec![2.0; len], Usage::STORAGE | Usage::COPY_DST);
        let x = Tensor::from_wgpu(gpu(), &[len], DType::F32, buffer.clone())?;
        x.copy_from(&x.mul(&counting(gpu(), &[len]))?)?;
        assert_eq!(x.as_wgpu()?.buffer(), &buffer);
        gpu().wgpu_queue().write_buffer(&buffer, 0, bytemuck::bytes_of(&7.0f32));
        let expected: Vec<_> = (0..len).map(|index| if index == 0 { 7.0 } else { 2.0 * index as f32 }).collect();
        assert_eq!(values(&x), expected);
        assert_eq!(values(&x.sum(&[0])?), [expected.iter().sum::<f32>()]);
    }
    Ok(())
}

#[test]
fn buffers_that_cannot_be_tensors_are_refused() {
    let adopt = |buffer| Tensor::from_wgpu(gpu(), &[4], DType::F32, buffer);
    assert_refused(adopt(buffer_of(gpu(), &[0.0; 3], Usage::STORAGE)), &["12 bytes", "at least 16"]);
    assert_refused(adopt(buffer_of(gpu(), &[0.0; 4], Usage::VERTEX)), &["VERTEX", "STORAGE"]);
    assert_refused(adopt(buffer_of(&borrowed(), &[0.0; 4], Usage::STORAGE)), &["of this device"]);
    let destroyed = buffer_of(gpu(), &[0.0; 4], Usage::STORAGE);
    destroyed.destroy();
    assert_refused(adopt(destroyed), &["destroyed"]);
    assert_refused(counting(gpu(), &[2, 2]).transpose(0, 1).unwrap().as_wgpu(), &["contiguous"]);
}

#[test]
fn the_pool_never_reuses_a_buffer_that_the_caller_holds() -> Result<()> {
    let gpu = borrowed();
    let held = vector(&gpu, &[1.0, 2.0]).as_wgpu()?.buffer().clone();
    assert_eq!((gpu.statistics().live_bytes(), gpu.statistics().pooled_bytes()), (0, 0));
    assert_eq!(values(&vector(&gpu, &[3.0, 4.0])), [3.0, 4.0]);
    assert_eq!(values(&Tensor::from_wgpu(&gpu, &[2], DType::F32, held)?), [1.0, 2.0]);
    Ok(())
}

#[test]
fn calls_follow_earlier_submissions_and_a_flush_precedes_later_ones() -> Result<()> {
    let gpu = borrowed();
    let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
    let [shared, first, second] = [0.0, 1.0, 2.0].map(|value| buffer_of(&gpu, &[value], usage));
    let x = Tensor::from_wgpu(&gpu, &[1], DType::F32, shared.clone())?;
    let overwrite = |from| submit(&gpu, |encoder| encoder.copy_buffer_to_buffer(from, 0, &shared, 0, 4));

    overwrite(&first);
    let between = x.copy()?;
    gpu.flush()?;
    overwrite(&second);
    assert_eq!([values(&between), values(&x)], [[1.0], [2.0]]);

    let unflushed = x.copy()?;
    overwrite(&first);
    assert_eq!(values(&unflushed), [1.0], "a submission overtakes what is only recorded");
    Ok(())
}
