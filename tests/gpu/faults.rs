//! Limits, failed batches, device loss and threads.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use ridgepoint::internal::cases::{Case, Input};
use ridgepoint::{Attention, DType, Error, Matmul, Result, Tensor};

use crate::runtime::when_woken;
use crate::support::{assert_matches_twin, assert_refused, counting, gpu, gpu_with, untuned, values};

#[track_caller]
fn assert_names_limit<T: std::fmt::Debug>(outcome: Result<T>, name: &str) {
    assert!(matches!(&outcome, Err(Error::LimitExceeded { limit, .. }) if limit.contains(name)), "{outcome:?}");
}

#[test]
fn a_tensor_beyond_one_binding_is_split() -> Result<()> {
    let small = gpu_with(|limits| (limits.max_binding_bytes, limits.binding_alignment) = (1000, 256));
    let x = counting(&small, &[30, 101]);
    let doubled = x.transpose(0, 1)?.add(&x.transpose(0, 1)?)?.transpose(0, 1)?;
    assert!(values(&doubled).into_iter().eq((0..3030).map(|index| 2.0 * index as f32)));
    assert_eq!(values(&Tensor::from_slice(&small, &[1000], &[1.0f32; 1000])?.sum(&[0])?), [1000.0]);
    Ok(())
}

#[test]
fn a_slice_beyond_one_binding_names_the_limit() -> Result<()> {
    let small = gpu_with(|limits| limits.max_binding_bytes = 256);
    let head = Tensor::zeros(&small, &[1, 1, 2, 128], DType::F32)?;
    assert_names_limit(Attention::new(&head, &head, &head).run(), "max_storage_buffer_binding_size");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_tensor_of_512_mib_works_with_bindings_of_128() -> Result<()> {
    let (rows, columns) = (1 << 13, 1 << 14);
    let gpu = gpu_with(|limits| limits.max_binding_bytes = limits.max_binding_bytes.min(128 << 20));
    let numbers = |count: usize, step: u32| (0..count as u32).map(|index| index * step).collect::<Vec<_>>();
    let row_starts = Tensor::from_slice(&gpu, &[rows, 1], &numbers(rows, columns as u32))?;
    let indices = row_starts.add(&Tensor::from_slice(&gpu, &[columns], &numbers(columns, 1))?)?;
    assert!(indices.to_vec::<u32>()?.into_iter().eq(0..1 << 27));
    assert_eq!(indices.narrow(1, 0, 1)?.to_vec::<u32>()?, numbers(rows, columns as u32));
    assert_eq!(indices.max(&[0, 1])?.to_vec::<u32>()?, [(1 << 27) - 1]);
    drop(indices);
    gpu.release_unused();
    Ok(())
}

#[test]
fn sizes_beyond_the_device_are_refused_before_anything_is_allocated() -> Result<()> {
    let gpu = untuned().webgpu_defaults(true).build()?;
    let one = Tensor::zeros(&gpu, &[1], DType::F32)?;
    let before = gpu.statistics();
    for shape in [[(64 << 20) + 1, 1], [32_768, 16_384], [65_536, 65_536]] {
        assert_names_limit(Tensor::zeros(&gpu, &shape, DType::F32), "max_buffer_size");
        assert_names_limit(one.broadcast_to(&shape)?.add(&one), "max_buffer_size");
        assert_names_limit(one.broadcast_to(&shape)?.to_vec::<f32>(), "max_buffer_size");
    }
    for shape in [[usize::MAX, 2], [1 << 32, 1 << 32], [0, usize::MAX]] {
        assert_names_limit(Tensor::zeros(&gpu, &shape, DType::F32), "most elements");
        assert_names_limit(Tensor::from_slice::<f32>(&gpu, &shape, &[]), "most elements");
        assert_names_limit(one.broadcast_to(&shape), "most elements");
    }
    assert_eq!(gpu.statistics(), before);
    Ok(())
}

#[test]
fn a_failed_batch_spoils_what_depends_on_it_and_nothing_else() -> Result<()> {
    let gpu = untuned().webgpu_defaults(true).build()?;
    // Plans for this handle cannot bind the whole tensor, and bind a part at an offset that the device refuses.
    let mut capabilities = gpu.capabilities().clone();
    (capabilities.max_binding_bytes, capabilities.binding_alignment) = (1024, 16);
    let misaligned = counting(&gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities)), &[512])
        .narrow(0, 4, 4)?;
    let (sound, target) = (counting(&gpu, &[4]), counting(&gpu, &[4]));
    gpu.flush()?;

    let (bystander, failed) = (sound.add(&sound)?, misaligned.add(&sound)?);
    let Err(cause @ Error::Device { .. }) = gpu.flush() else { panic!("the batch was accepted") };
    let dependant = sound.add(&failed)?;
    target.copy_from(&dependant)?;
    for spoiled in [failed, bystander, dependant, target] {
        assert_eq!(spoiled.to_vec::<f32>().as_ref(), Err(&cause));
    }
    // This takes a buffer that a spoiled tensor gave back.
    assert_eq!(values(&sound.add(&sound)?), [0.0, 2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
fn after_a_loss_every_call_is_an_error() -> Result<()> {
    let gpu = untuned().build()?;
    let x = counting(&gpu, &[2, 2]);
    let (recorded, empty) = (x.add(&x)?, x.narrow(0, 0, 0)?);
    gpu.destroy_device();
    let outcomes = [
        when_woken(recorded.to_vec_async::<f32>()).map(drop),
        when_woken(gpu.sync_async()),
        gpu.flush(),
        gpu.time(|| Ok(())).map(drop),
        x.add(&x).map(drop),
        x.cast(DType::F16).map(drop),
        x.copy_from(&recorded),
        empty.copy_from(&empty),
        empty.to_vec::<f32>().map(drop),
        Tensor::zeros(&gpu, &[1], DType::F32).map(drop),
        Tensor::from_slice(&gpu, &[1], &[1.0f32]).map(drop),
    ];
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::DeviceLost { .. }))), "{outcomes:#?}");
    assert_eq!(values(&counting(&untuned().build()?, &[2])), [0.0, 1.0]);
    Ok(())
}

/// Recording an operation does not reach the driver, so it may come before the loss is known.
#[test]
fn whichever_call_meets_a_loss_first_reports_it() {
    let calls: [fn(&Tensor) -> Result<()>; 5] = [
        |x| x.gpu().sync(),
        |x| x.gpu().flush(),
        |x| x.add(x).and_then(|_| x.gpu().flush()),
        |x| x.to_vec::<f32>().map(drop),
        |x| Tensor::zeros(x.gpu(), &[4], DType::F32).and_then(|_| x.gpu().flush()),
    ];
    for (number, call) in calls.into_iter().enumerate() {
        let x = counting(&untuned().build().unwrap(), &[4]);
        values(&x.add(&x).unwrap());
        x.gpu().destroy_device();
        assert!(matches!(call(&x), Err(Error::DeviceLost { .. })), "call {number}");
    }
}

#[test]
fn a_loss_ends_the_calls_of_every_thread() {
    let (gpu, rounds) = (untuned().build().unwrap(), AtomicUsize::new(0));
    let x = counting(&gpu, &[1 << 16]);
    let work = || loop {
        match x.add(&x).and_then(|sum| when_woken(sum.to_vec_async::<f32>())) {
            Ok(sums) => assert_eq!(sums.last(), Some(&131_070.0)),
            Err(error) => break error,
        }
        if rounds.fetch_add(1, Ordering::Relaxed) == 40 {
            gpu.destroy_device();
        }
    };
    thread::scope(|scope| {
        for worker in [(); 8].map(|()| scope.spawn(work)) {
            let error = worker.join().unwrap();
            assert!(matches!(error, Error::DeviceLost { .. }), "{error}");
        }
    });
}

#[test]
fn eight_threads_open_devices_together_and_then_share_one() {
    let start = Barrier::new(8);
    let work = |number: usize| {
        start.wait();
        for gpu in [&untuned().build().unwrap(), gpu()] {
            let x = Tensor::from_slice(gpu, &[1000], &[number as f32; 1000]).unwrap();
            let mut sum = x.clone();
            for round in 2..=100 {
                sum = sum.add(&x).unwrap();
                // One thread's mistakes reach no other.
                if number == 3 {
                    assert_refused(sum.add(&counting(gpu, &[7])), &["add"]);
                }
                if round % 10 == 0 {
                    assert_eq!(values(&sum), [(number * round) as f32; 1000]);
                }
            }
        }
    };
    thread::scope(|scope| (0..8).for_each(|number| drop(scope.spawn(move || work(number)))));
}

#[test]
fn tensors_from_two_devices_are_refused() -> Result<()> {
    let (here, there) = (counting(gpu(), &[2, 2]), counting(&untuned().build()?, &[2, 2]));
    assert_refused(here.add(&there), &["two `Gpu`s"]);
    assert_refused(here.matmul(&there), &["two `Gpu`s"]);
    assert_refused(Matmul::new(&here, &here).run_into(&there), &["two `Gpu`s"]);
    assert_refused(here.copy_from(&there), &["two `Gpu`s"]);
    assert_refused(here.narrow(0, 0, 0)?.add(&there.narrow(0, 0, 0)?), &["two `Gpu`s"]);
    Ok(())
}

#[test]
fn an_output_may_overlap_its_input() -> Result<()> {
    let x = counting(gpu(), &[2, 2]);
    x.copy_from(&x.transpose(0, 1)?)?;
    assert_eq!(values(&x), [0.0, 2.0, 1.0, 3.0]);
    x.copy_from(&x.narrow(0, 1, 1)?)?;
    assert_eq!(values(&x), [1.0, 3.0, 1.0, 3.0]);
    x.copy_from(&x.add(&x)?)?;
    assert_eq!(values(&x), [2.0, 6.0, 2.0, 6.0]);
    Matmul::new(&x, &x).residual(&x).run_into(&x)?;
    assert_eq!(values(&x), [18.0, 54.0, 18.0, 54.0]);
    Ok(())
}

#[test]
fn an_empty_tensor_of_blocks_can_be_narrowed_across_them() -> Result<()> {
    for rows in [5, 32] {
        let empty = Tensor::zeros(gpu(), &[rows, 0], DType::Q4_0)?;
        assert_eq!(empty.transpose(0, 1)?.narrow(1, 2, 1)?.shape(), [0, 1]);
        assert_eq!(empty.narrow(0, 2, 1)?.cast(DType::F32)?.shape(), [1, 0]);
    }
    Ok(())
}

#[test]
fn a_cast_across_blocks_is_split_where_one_blocks_values_pass_a_binding() -> Result<()> {
    let small = gpu_with(|limits| limits.max_binding_bytes = 8 << 10);
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_block()) {
        let cast = |x: &[Tensor]| x[0].transpose(0, 1)?.cast(DType::F32);
        let case = Case::new("cast", [Input::random(&[100, 256], dtype)], cast, |x| x[0].transpose(0, 1));
        assert_matches_twin(&small, &case);
    }
    let encoded = |gpu| counting(gpu, &[64, 100]).transpose(0, 1)?.cast(DType::Q8_0)?.to_bytes();
    assert_eq!(encoded(&small)?, encoded(gpu())?);
    Ok(())
}
