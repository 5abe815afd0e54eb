//! The memory limit, failed allocations, and memory under load.

use std::process::Command;

use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::{DType, Error, Gpu, Result, Tensor};

use crate::support::{counting, gpu, untuned, values};

/// Runs `test` in a process of its own, since it measures or limits the whole process. `name` is the calling test's.
fn alone(name: &str, test: impl FnOnce()) {
    const MARK: &str = "RIDGEPOINT_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output =
        child.args(["--include-ignored", "--exact", &format!("memory::{name}")]).env(MARK, "1").output().unwrap();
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

#[test]
#[ignore = "slow"]
fn the_limit_counts_dropped_buffers_that_work_still_holds() {
    const LIMIT: u64 = 64 << 20;
    alone("the_limit_counts_dropped_buffers_that_work_still_holds", || {
        let gpu = untuned().memory_limit(LIMIT).build().unwrap();
        #[cfg(target_os = "linux")]
        let before = process_bytes("VmHWM");
        // A discrete GPU's plans put the most work in one submission.
        let capabilities = Capabilities { family: Family::Nvidia, discrete: true, ..gpu.capabilities().clone() };
        for gpu in [gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities)), gpu] {
            for round in 0..40 {
                Tensor::zeros(&gpu, &[(9 + round % 7) << 20], DType::F32).unwrap();
                assert!(gpu.statistics().held_bytes() <= LIMIT);
            }
            gpu.sync().unwrap();
        }
        // The allocator takes whole blocks from the driver, but only what was written is resident.
        #[cfg(target_os = "linux")]
        assert!(process_bytes("VmHWM") - before < 2 * LIMIT, "it grew by {}", process_bytes("VmHWM") - before);
    });
}

#[test]
fn a_tensor_that_fills_the_limit_can_be_uploaded_and_read() -> Result<()> {
    let gpu = untuned().memory_limit(8 << 20).build()?;
    for _ in 0..2 {
        let x = counting(&gpu, &[2 << 20]);
        let pending = x.narrow(0, 3, 1 << 20)?.start_read::<f32>()?;
        assert_eq!(gpu.statistics().held_bytes(), 8 << 20);
        assert!(values(&x).into_iter().eq((0..2 << 20).map(|index| index as f32)));
        assert!(pending.wait()?.into_iter().eq((3..3 + (1 << 20)).map(|index| index as f32)));
    }
    gpu.sync()?;
    gpu.release_unused();
    assert_eq!(gpu.statistics().held_bytes(), 0);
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
