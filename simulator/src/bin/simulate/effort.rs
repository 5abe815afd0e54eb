//! A rough estimate of a launch's time, from the counts of a few of its workgroups. It tells a factor of three, and no less.

use ridgepoint::Cost;
use ridgepoint::internal::runtime::{Capabilities, Dispatch};
use simulator::{Fault, Options, count};

const WIDTH: usize = 32;

/// A core holds this many invocations.
const INVOCATIONS_A_CORE: usize = 2048;

// What a core does in a clock. Its 128 lanes do about two of the simulator's operations each, since those are not optimised.
const OPERATIONS: f64 = 256.0;
const LINES: f64 = 1.0;
const MEMORY_BYTES: f64 = 8.0;
const MATRIX_FLOPS: f64 = 1024.0;

/// About 2 µs.
const LAUNCH_CLOCKS: f64 = 4000.0;

/// The clocks of a launch that was cut into these `pieces`: the most that any part of the device needs.
pub fn clocks(pieces: &[Dispatch<()>], device: &Capabilities, sample: usize) -> Result<f64, Fault> {
    let whole = Dispatch { groups: pieces.iter().map(|piece| piece.groups).sum(), ..pieces[0].clone() };
    if whole.groups == 0 {
        return Ok(0.0);
    }
    let counts = count(&whole, Options { sample: Some(sample), ..Options::new(width(device)) })?;
    let cost: Cost = pieces.iter().map(|piece| piece.cost).sum();
    let cores = (device.invocations_to_fill() / INVOCATIONS_A_CORE) as f64;

    let [operations, lines] =
        [counts.issued_lanes, counts.total(|it| it.lines)].map(|sum| sum as f64 / counts.workgroups as f64);
    let one_workgroup = f64::max(operations / OPERATIONS, lines / LINES);
    let workgroups = one_workgroup * (f64::from(whole.groups) / cores).max(1.0);
    // However idle the device is, an invocation does one operation after another.
    let one_invocation = operations / counts.workgroup_size.max(width(device) as u64) as f64;
    let roofline = f64::max(cost.bytes() / MEMORY_BYTES, cost.flops() / MATRIX_FLOPS) / cores;
    Ok(LAUNCH_CLOCKS + workgroups.max(one_invocation).max(roofline))
}

fn width(device: &Capabilities) -> usize {
    device.subgroups.map_or(WIDTH, |(narrowest, _)| WIDTH.max(narrowest as usize))
}
