//! The pool, staging, batching, async reads, timing and views. A test that counts has a device of its own.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use ridgepoint::internal::cases::{Effort, bench, catalogue};
use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::internal::runtime::{READBACK_BYTES, UPLOAD_BYTES};
use ridgepoint::{Activation, Backend, Clock, DType, Error, Gpu, Matmul, Result, Tensor, f16};

use crate::support::{assert_refused, counting, gpu, not_checked, untuned, values};

const MIB: u64 = 1 << 20;

fn mebibytes(gpu: &Gpu, count: usize) -> Tensor {
    Tensor::zeros(gpu, &[count << 18], DType::F32).unwrap()
}

#[test]
fn the_pool_reuses_buffers_up_to_its_capacity() {
    let gpu = untuned().pool_capacity(3 * MIB).build().unwrap();
    let tensors = [1; 5].map(|size| mebibytes(&gpu, size));
    let view = tensors[0].narrow(0, 1, 1).unwrap();
    drop(tensors);
    let held = gpu.statistics();
    assert_eq!((held.live_bytes(), held.peak_bytes(), held.pooled_bytes()), (MIB, 5 * MIB, 3 * MIB));

    (0..10).for_each(|_| drop(mebibytes(&gpu, 1)));
    drop((view, mebibytes(&gpu, 4)));
    let reused = gpu.statistics();
    assert_eq!((reused.buffers_created(), reused.buffers_reused(), reused.pooled_bytes()), (6, 10, 3 * MIB));

    gpu.release_unused();
    gpu.reset_peak();
    let released = gpu.statistics();
    assert_eq!((released.live_bytes(), released.peak_bytes(), released.pooled_bytes()), (0, 0, 0));
}

#[test]
fn a_recycled_buffer_does_not_disturb_work_that_is_still_recorded() {
    let gpu = untuned().build().unwrap();
    let doubled = |value: f32| Tensor::from_slice(&gpu, &[4], &[value; 4]).and_then(|x| x.add(&x)).unwrap();
    let sums = [1.0, 2.0, 3.0].map(doubled);
    let zeros = Tensor::zeros(&gpu, &[4], DType::F32).unwrap();
    assert_eq!((gpu.statistics().buffers_reused(), gpu.statistics().submissions()), (3, 0));
    assert_eq!(sums.map(|sum| values(&sum)), [[2.0; 4], [4.0; 4], [6.0; 4]]);
    assert_eq!(values(&zeros), [0.0; 4]);
}

#[test]
fn kept_bind_groups_hold_no_memory_that_the_pool_has_let_go() {
    let gpu = untuned().pool_capacity(0).build().unwrap();
    let allocated = || gpu.wgpu_device().generate_allocator_report().map(|report| report.total_allocated_bytes);
    // The second sync frees what the first saw the end of.
    let finish = || gpu.sync().and_then(|()| gpu.sync()).unwrap();
    let use_and_drop = |size, while_recorded: bool| {
        let x = mebibytes(&gpu, size);
        let held = Some((x.add(&x).unwrap(), x)).filter(|_| !while_recorded);
        finish();
        drop(held);
        allocated()
    };
    match [use_and_drop(1, true), use_and_drop(32, true), use_and_drop(32, false)] {
        [Some(before), Some(early), Some(late)] => assert!(early.max(late) < before + MIB, "{before}, {early}, {late}"),
        _ if gpu.adapter().backend() == Backend::Vulkan => panic!("wgpu reports its allocations on Vulkan"),
        _ => not_checked("anything, since wgpu does not report its allocations"),
    }
}

#[test]
fn calls_that_differ_in_one_argument_do_not_share_a_plan() {
    let x = counting(gpu(), &[2, 2]);
    for _ in 0..2 {
        for (alpha, expected) in [(1.0, [2.0, 3.0, 6.0, 11.0]), (2.0, [4.0, 6.0, 12.0, 22.0])] {
            assert_eq!(values(&Matmul::new(&x, &x).alpha(alpha).run().unwrap()), expected);
        }
        assert_eq!(values(&Matmul::new(&x, &x).bias(&x).activation(Activation::Relu).run().unwrap())[3], 14.0);
        assert_eq!(values(&x.matmul(&x.transpose(0, 1).unwrap()).unwrap()), [1.0, 3.0, 3.0, 13.0]);
        for (row, expected) in [(0, [0.0, 2.0]), (1, [4.0, 6.0])] {
            let row = x.narrow(0, row, 1).unwrap();
            assert_eq!(values(&row.add(&row).unwrap()), expected);
        }
    }
}

#[test]
fn transfers_reuse_their_staging_buffers() {
    let gpu = untuned().build().unwrap();
    for round in 0..100 {
        let sent = vec![round as f32; 1000];
        assert_eq!(values(&Tensor::from_slice(&gpu, &[1000], &sent).unwrap()), sent);
    }
    assert!(gpu.statistics().staging_buffers_created() <= 4, "{:?}", gpu.statistics());
}

#[test]
fn transfers_of_any_length_and_offset_keep_every_byte() {
    let mut random = fastrand::Rng::with_seed(1);
    // Around a word, one upload buffer and two readback buffers.
    for length in [0, 1, 2, 3, 5, 25, UPLOAD_BYTES - 1, UPLOAD_BYTES, UPLOAD_BYTES + 1, 2 * READBACK_BYTES as usize + 7]
    {
        let mut bytes = vec![0; length];
        random.fill(&mut bytes);
        let tensor = Tensor::from_bytes(gpu(), &[length], DType::F8E5M2, &bytes).unwrap();
        for start in [0, 1, 6].into_iter().filter(|&start| start <= length) {
            assert!(tensor.narrow(0, start, length - start).unwrap().to_bytes().unwrap() == bytes[start..], "{length}");
        }
    }
    let halves = [1.0, -2.0, 3.0].map(f16::from_f32);
    assert_eq!(Tensor::from_slice(gpu(), &[3], &halves).unwrap().to_vec::<f16>().unwrap(), halves);
}

#[test]
fn small_operations_share_submissions_and_one_pipeline() {
    for (family, in_a_submission) in [(Family::Unknown, 64..=128), (Family::Software, 768..=4096)] {
        let gpu = untuned().build().unwrap();
        let capabilities = Capabilities { family, ..gpu.capabilities().clone() };
        let gpu = gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities));
        let one = Tensor::from_slice(&gpu, &[1], &[1.0f32]).unwrap();
        let sum = (1..10_000).try_fold(one.clone(), |sum, _| sum.add(&one)).unwrap();
        assert_eq!(values(&sum), [10_000.0]);
        let done = gpu.statistics();
        assert_eq!((done.dispatches(), done.pipelines()), (9999, 1));
        assert!(in_a_submission.contains(&(done.dispatches() / done.submissions())), "{done:?}");
    }
}

#[test]
fn one_long_operation_keeps_few_submissions_in_flight() {
    let gpu = untuned().build().unwrap();
    let mut capabilities = gpu.capabilities().clone();
    // A GPU's plan has thousands of workgroups here, and each becomes a dispatch.
    (capabilities.family, capabilities.max_groups) = (Family::Unknown, 1);
    let x = counting(&gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities)), &[1 << 22]);
    let before = gpu.statistics();
    let doubled = x.add(&x).unwrap();
    let after = gpu.statistics();
    assert!(after.submissions() - before.submissions() > 30 && after.submissions_in_flight() <= 4, "{after:?}");
    assert!(after.staging_buffers_created() - before.staging_buffers_created() <= 6, "{after:?}");
    assert!(values(&doubled).into_iter().eq((0..1 << 22).map(|index| 2.0 * index as f32)));
}

#[test]
fn a_grid_may_pass_65535_workgroups() {
    // Each row is one invocation's.
    let rows = 65_535 * 256 + 1;
    let pair = Tensor::from_slice(gpu(), &[2], &[true, false]).unwrap();
    let copy = pair.broadcast_to(&[rows, 2]).unwrap().to_bytes().unwrap();
    assert!(copy.len() == 2 * rows && copy.chunks(2).all(|row| row == [1, 0]));
}

/// An executor that polls only when it is woken, and gives up if that does not happen.
pub fn when_woken<T>(future: impl Future<Output = T>) -> T {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (bell, rung) = mpsc::channel();
    let (waker, mut future) = (Waker::from(Arc::new(Bell(bell))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => rung.recv_timeout(Duration::from_secs(300)).expect("the future is woken"),
        }
    }
}

#[test]
fn async_calls_finish_under_any_executor_and_may_move_between_threads() {
    let work = async {
        let gpu = untuned().build_async().await?;
        let x = counting(&gpu, &[2, 2]);
        gpu.sync_async().await?;
        x.add(&x)?.transpose(0, 1)?.to_vec_async::<f32>().await
    };
    assert_eq!(std::thread::spawn(|| when_woken(work)).join().unwrap(), Ok(vec![0.0, 4.0, 2.0, 6.0]));
}

#[test]
fn an_async_read_sees_no_later_write_and_may_be_dropped() {
    // More than one readback buffer.
    let x = mebibytes(gpu(), 40);
    let mut context = Context::from_waker(Waker::noop());
    drop(pin!(x.to_vec_async::<f32>()).poll(&mut context));

    let mut read = pin!(x.to_vec_async::<f32>());
    let early = read.as_mut().poll(&mut context);
    let end = x.narrow(0, x.len() - 2, 2).unwrap();
    end.copy_from(&counting(gpu(), &[2])).unwrap();
    let before = if let Poll::Ready(before) = early { before } else { when_woken(read) };
    assert!(before.unwrap().iter().all(|&value| value == 0.0));
    assert_eq!(values(&end), [0.0, 1.0]);
}

#[test]
fn the_devices_clock_leaves_out_the_hosts_time() {
    const PAUSE: std::time::Duration = std::time::Duration::from_millis(5);
    let gpu = untuned().build().unwrap();
    let x = counting(&gpu, &[1 << 14]);
    let add_and_pause = || x.add(&x).map(|_| std::thread::sleep(PAUSE));
    let timings: Vec<_> = (0..100).map(|_| gpu.time(add_and_pause).unwrap()).collect();
    assert!(timings.iter().all(|timing| timing.wall_seconds() >= PAUSE.as_secs_f64()));

    let by_device: Vec<_> = timings.iter().filter(|timing| timing.clock() == Clock::Device).collect();
    assert!(by_device.iter().all(|timing| timing.seconds() <= 1.02 * (timing.wall_seconds() - PAUSE.as_secs_f64())));
    if by_device.is_empty() {
        // Some Metal drivers offer timestamps that are all zero, so only lavapipe must have a clock that works.
        assert!(!gpu.capabilities().timestamps || !gpu.adapter().name().contains("llvmpipe"));
        not_checked("the device's clock, since it gives no timestamps");
    }
}

#[test]
fn the_wall_clock_stands_in_for_timestamps() {
    let gpu = untuned().webgpu_defaults(true).build().unwrap();
    let x = counting(&gpu, &[4]);
    let timing = gpu.time(|| x.add(&x).map(drop)).unwrap();
    assert_eq!((timing.clock(), timing.seconds()), (Clock::Wall, timing.wall_seconds()));
    assert_refused(gpu.time(|| x.transpose(0, 1).map(drop)), &["transpose"]);
}

#[test]
fn work_that_never_ran_has_no_speed() {
    let idle = gpu().with_overrides(|overrides| overrides.skip_dispatches = true);
    let outcome = pollster::block_on(bench(&idle, &catalogue::parse("add:64x64").unwrap(), Effort::RANK));
    assert!(matches!(outcome, Err(Error::WrongResult { .. })), "{outcome:?}");
}

#[test]
fn features_can_be_turned_off() {
    let offered = gpu().capabilities();
    let without = |builder: ridgepoint::GpuBuilder| {
        let capabilities = builder.build().unwrap().capabilities().clone();
        (capabilities.subgroups, capabilities.f16, capabilities.matrix_tile)
    };
    assert_eq!(without(untuned().subgroups(false)), (None, offered.f16, None));
    assert_eq!(without(untuned().f16(false)), (offered.subgroups, false, None));
    assert_eq!(without(untuned().matrix_units(false)), (offered.subgroups, offered.f16, None));
}

#[test]
fn wrong_views_and_transfers_say_what_they_take() -> Result<()> {
    let x = counting(gpu(), &[2, 3]);
    let blocks = Tensor::zeros(gpu(), &[2, 64], DType::Q8_0)?;
    let refusals = [
        (x.transpose(0, 2), "an axis below 2"),
        (x.permute(&[1, 1]), "each axis once"),
        (x.narrow(1, 2, 2), "a range within 0..3"),
        (x.narrow(1, usize::MAX, 2), "a range within 0..3"),
        (x.reshape(&[5]), "6 elements"),
        (x.reshape(&[1, 1, 1, 1, 1, 2, 3]), "at most 6 axes"),
        (x.broadcast_to(&[2, 4]), "broadcasts to [2, 4]"),
        (x.squeeze(0), "an axis of size 1"),
        (x.unsqueeze(3), "an axis up to 2"),
        (blocks.narrow(1, 16, 32), "whole blocks of 32"),
        (blocks.transpose(0, 1)?.narrow(0, 0, 16), "whole blocks of 32"),
        (blocks.reshape(&[8, 16]), "whole q8_0 blocks"),
        (Tensor::from_slice(gpu(), &[2, 2], &[1.0f32]), "4 for shape [2, 2]"),
        (Tensor::from_bytes(gpu(), &[3], DType::F16, &[0; 4]), "6 for f16 [3]"),
    ];
    refusals.into_iter().for_each(|(outcome, advice)| assert_refused(outcome, &[advice]));
    assert_refused(x.to_vec::<u32>(), &["own dtype"]);
    assert_refused(x.broadcast_to(&[2, 2, 3])?.copy_from(&x), &["a broadcast view"]);
    assert_refused(x.transpose(0, 1)?.reshape(&[2, 3])?.narrow(0, 0, 2)?.copy_from(&x), &["`reshape` had to copy"]);
    Ok(())
}
