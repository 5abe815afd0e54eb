//! Limits, failed allocations and batches, device loss, threads, and memory under load.

use std::process::Command;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use ridgepoint::{Attention, DType, Error, Gpu, Matmul, Result, Tensor};

use crate::runtime::when_woken;
use crate::support::{assert_refused, counting, gpu, gpu_with, untuned, values};

/// Runs `test` in a process of its own, since it measures or limits the whole process. `name` is the calling test's.
fn alone(name: &str, test: impl FnOnce()) {
    const MARK: &str = "RIDGEPOINT_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output =
        child.args(["--include-ignored", "--exact", &format!("faults::{name}")]).env(MARK, "1").output().unwrap();
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && report.contains(" 1 passed"), "{}\n{report}{errors}", output.status);
}

/// A size from /proc/self/status, such as `VmRSS`, in bytes.
#[cfg(target_os = "linux")]
fn process_bytes(key: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(key)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
}

/// Runs `step` `count` times with no read, and holds the memory to what the first tenth needed, plus `slack`.
fn assert_memory_stays_flat(gpu: &Gpu, count: usize, slack: u64, mut step: impl FnMut()) {
    let held = || {
        let statistics = gpu.statistics();
        let own = statistics.peak_bytes() + statistics.pooled_bytes() + statistics.staging_bytes();
        assert!(own < 128 << 20 && statistics.submissions_in_flight() <= 4, "{statistics:?}");
        // Only the process's size shows what wgpu and the driver hold on to.
        #[cfg(target_os = "linux")]
        let own = process_bytes("VmHWM");
        own
    };
    (0..count / 10).for_each(|_| step());
    let early = held();
    (count / 10..count).for_each(|_| step());
    assert!(held() <= early + slack, "memory grew from {early} to {} bytes", held());
}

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
fn tensors_outlive_the_memory_limit() -> Result<()> {
    let gpu = untuned().memory_limit(4 << 20).build()?;
    let kept = counting(&gpu, &[3]);
    let pending = kept.add(&kept)?;
    let large = Tensor::zeros(&gpu, &[3 << 18], DType::F32)?;
    assert!(matches!(large.copy(), Err(Error::OutOfMemory { requested: 3_145_728, .. })));
    assert_eq!(values(&pending.add(&kept)?), [0.0, 3.0, 6.0]);
    // A dropped tensor's memory serves one of another size.
    drop(large);
    assert_eq!(values(&Tensor::zeros(&gpu, &[2 << 18], DType::F32)?).len(), 2 << 18);
    Ok(())
}

/// A software adapter's memory is the process's, so a limit on address space makes the driver itself refuse.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "current lavapipe never refuses an allocation; `cargo xtask drivers` runs this on the older one"]
fn tensors_outlive_an_allocation_that_the_driver_refuses() {
    alone("tensors_outlive_an_allocation_that_the_driver_refuses", || {
        let gpu = untuned().build().unwrap();
        let kept = counting(&gpu, &[3]);
        assert_eq!(values(&kept.add(&kept).unwrap()), [0.0, 2.0, 4.0]);
        let pending = kept.add(&kept).unwrap();

        let limit = format!("--as={}", process_bytes("VmSize") + (1536 << 20));
        let prlimit = Command::new("prlimit").args([format!("--pid={}", std::process::id()), limit]).status();
        assert!(prlimit.unwrap().success());
        // Nothing is written to these, and a GPU's own memory is finite too.
        let mut hoard = Vec::new();
        let refusal = (0..1024).find_map(|_| gpu.allocate(1 << 30).map(|buffer| hoard.push(buffer)).err());
        assert!(matches!(refusal, Some(Error::OutOfMemory { .. })), "{refusal:?}");
        assert_eq!(values(&pending.add(&kept).unwrap()), [0.0, 3.0, 6.0]);

        drop(hoard);
        gpu.allocate(768 << 20).expect("the pool gives its memory back for a buffer of another size");
    });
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
#[ignore = "slow"]
fn memory_stays_flat_over_100_000_operations() {
    alone("memory_stays_flat_over_100_000_operations", || {
        let one = Tensor::from_slice(gpu(), &[1], &[1.0f32]).unwrap();
        let mut sum = one.clone();
        assert_memory_stays_flat(gpu(), 100_000, 16 << 20, || sum = sum.add(&one).unwrap());
        assert_eq!(values(&sum), [100_001.0]);
    });
}

#[test]
#[ignore = "slow"]
fn memory_stays_flat_over_5000_uploads_of_4_mib() {
    alone("memory_stays_flat_over_5000_uploads_of_4_mib", || {
        let ones = vec![1.0f32; 1 << 20];
        let mut sum = Tensor::zeros(gpu(), &[4], DType::F32).unwrap();
        assert_memory_stays_flat(gpu(), 5000, 64 << 20, || {
            let uploaded = Tensor::from_slice(gpu(), &[1 << 20], &ones).unwrap();
            sum = sum.add(&uploaded.narrow(0, (1 << 20) - 4, 4).unwrap()).unwrap();
        });
        assert_eq!(values(&sum), [5000.0; 4]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_dropped_device_leaves_no_thread_and_no_memory_behind() {
    alone("a_dropped_device_leaves_no_thread_and_no_memory_behind", || {
        let held_after = |devices: usize| {
            for _ in 0..devices {
                // It is dropped with work in flight, and with more that is only recorded.
                let x = counting(&untuned().build().unwrap(), &[4 << 20]);
                x.gpu().flush().and_then(|()| x.add(&x)).unwrap();
            }
            (std::fs::read_dir("/proc/self/task").unwrap().count(), process_bytes("VmRSS"))
        };
        let (early, late) = (held_after(3), held_after(16));
        assert!(late.0 <= early.0 + 2 && late.1 < early.1 + (128 << 20), "from {early:?} to {late:?}");
    });
}
