//! The one table of the numbers that differ between kinds of device. They affect speed, and never a result.

use super::family::Family;

/// One row of the table.
#[derive(Debug)]
pub struct Heuristics {
    /// About how many invocations keep the device busy. wgpu gives no core count, so this errs high.
    pub invocations_to_fill: usize,
    /// The smallest workgroup that is worth trying. A smaller one leaves most of a GPU's lanes idle.
    pub min_workgroup: usize,
    /// The most commands in a submission.
    pub max_commands: usize,
    /// The arithmetic rate of a slow device of this kind, by which work is cut to stay clear of watchdogs.
    pub slow_flops_per_s: f64,
    /// The bandwidth of such a device.
    pub slow_bytes_per_s: f64,
}

impl Heuristics {
    pub(super) fn of(family: Family, discrete: bool) -> &'static Self {
        match family {
            Family::Software => &CPU,
            _ if discrete => &DISCRETE,
            Family::Apple => &APPLE,
            Family::Amd => &AMD_INTEGRATED,
            _ => &GPU,
        }
    }
}

/// A small GPU, or one of which nothing is known. The other GPUs' rows say where they differ from it.
const GPU: Heuristics = Heuristics {
    invocations_to_fill: 16 << 10,
    min_workgroup: 16,
    // The GPU can start while the host records more, and Metal gives up near 4,096 command buffers.
    max_commands: 128,
    slow_flops_per_s: 100e9,
    slow_bytes_per_s: 10e9,
};

const AMD_INTEGRATED: Heuristics = Heuristics { slow_flops_per_s: 200e9, slow_bytes_per_s: 15e9, ..GPU };

const APPLE: Heuristics =
    Heuristics { invocations_to_fill: 64 << 10, slow_flops_per_s: 500e9, slow_bytes_per_s: 40e9, ..GPU };

const DISCRETE: Heuristics =
    Heuristics { invocations_to_fill: 128 << 10, slow_flops_per_s: 1e12, slow_bytes_per_s: 50e9, ..GPU };

/// A driver that runs shaders on the host's processors.
const CPU: Heuristics = Heuristics {
    invocations_to_fill: 512,
    min_workgroup: 1,
    // An early start gains it nothing, and lavapipe holds the host in each submission until the one before has run.
    max_commands: 4096,
    slow_flops_per_s: 20e9,
    slow_bytes_per_s: 5e9,
};
