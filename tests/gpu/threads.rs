//! One long operation, beside another thread's reads.

use std::thread;

use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::{DType, Result, Tensor};

use crate::support::{counting, untuned, values};

#[test]
fn a_read_waits_for_a_long_operation_only_if_that_writes_it() -> Result<()> {
    let gpu = untuned().build()?;
    // A GPU's plan has thousands of workgroups here, and each becomes a dispatch.
    let capabilities = Capabilities { family: Family::Unknown, max_groups: 1, ..gpu.capabilities().clone() };
    let slow = gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities));
    let (written, other) = (Tensor::zeros(&slow, &[1 << 22], DType::F32)?, counting(&gpu, &[2]));
    let one = Tensor::from_slice(&slow, &[1], &[1.0f32])?;
    let (after_other, seen) = thread::scope(|scope| {
        let long = scope.spawn(|| written.copy_from(&one).unwrap());
        while gpu.statistics().dispatches() == 0 && !long.is_finished() {
            thread::yield_now();
        }
        assert_eq!(values(&other), [0.0, 1.0]);
        (gpu.statistics().dispatches(), values(&written))
    });
    assert!(after_other < gpu.statistics().dispatches(), "the read waited for all {after_other} dispatches");
    assert!(seen.iter().all(|&value| value == 1.0), "a read saw the operation half done");
    Ok(())
}
