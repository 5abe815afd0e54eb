//! The one table of what differs between kinds of device. It affects speed, and never a result.

use super::family::Family;

/// Names of kernel variants, best first. The first that fits a call is its default.
type Preference = &'static [&'static str];

/// One row of the table.
#[derive(Debug)]
pub struct Heuristics {
    /// About how many invocations keep a device busy whose real size is not known. It errs high.
    pub invocations_to_fill: usize,
    /// The smallest workgroup that is worth trying. A smaller one leaves most of a GPU's lanes idle.
    pub min_workgroup: usize,
    /// Whether a vector is loaded one component at a time, so that components of 64 bits halve the loads.
    pub loads_by_component: bool,

    /// The most commands in a submission.
    pub max_commands: usize,
    /// The arithmetic rate of a slow device of this kind, by which work is cut to stay clear of watchdogs.
    pub slow_flops_per_s: f64,
    /// The bandwidth of such a device.
    pub slow_bytes_per_s: f64,

    /// For products of many rows.
    pub matmul_tiles: Preference,
    /// For reductions, norms and scans along short rows, and along long ones.
    pub teams: [Preference; 2],
    /// For functions of each element.
    pub elementwise: Preference,
    /// For copies that change the order of storage.
    pub transpose: Preference,
    /// For the greatest elements of a row.
    pub topk: Preference,

    /// Whether an invocation can use well over 128 registers without spilling.
    pub has_spare_registers: bool,

    /// The most quads of a row that an invocation holds in a softmax or a norm.
    pub held_quads: usize,
    /// The fewest quads that an invocation keeps when a reduction is split, to be worth the second dispatch.
    pub least_folded_quads: usize,
    /// The quads that an invocation owns in a tile of a running sum.
    pub scanned_quads: usize,
    /// The most tiles of a running sum that one team walks alone, and the fewest in a segment of a longer one.
    pub scan_walks: (usize, usize),
    /// The invocations that sort a tile together.
    pub sort_workgroup: usize,
    /// The elements that an invocation gives in a merge, for each search of where to start.
    pub merged_elements: usize,
}

impl Heuristics {
    pub(super) fn of(family: Family, discrete: bool) -> &'static Self {
        match (family, discrete) {
            (Family::Software, _) => &CPU,
            (Family::Nvidia | Family::Amd, true) => &LARGE_DISCRETE,
            (Family::Nvidia, false) => &NVIDIA_INTEGRATED,
            (Family::Amd, false) => &AMD_INTEGRATED,
            (Family::Apple, _) => &APPLE,
            (_, true) => &DISCRETE,
            (_, false) => &GPU,
        }
    }
}

/// A small GPU, or one of which nothing is known. The other GPUs' rows say where they differ from it.
const GPU: Heuristics = Heuristics {
    invocations_to_fill: 16 << 10,
    min_workgroup: 16,
    loads_by_component: false,
    // The GPU can start while the host records more, and Metal gives up near 4,096 command buffers.
    max_commands: 128,
    slow_flops_per_s: 100e9,
    slow_bytes_per_s: 10e9,
    // Intel's, Apple's and mobile GPUs give an invocation too few registers for 64 sums.
    matmul_tiles: &["matmul-units-64", "matmul-int8-64", "matmul-tiled-64-medium"],
    teams: [&["team-64-subgroups", "team-64"], &["team-256-subgroups", "team-256", "team-64-subgroups", "team-64"]],
    elementwise: &["map-128x1", "map-64x4"],
    transpose: &["transpose-staged-32", "transpose-registers-32"],
    topk: &["topk-256", "topk-64"],
    has_spare_registers: false,
    // That is 64 registers.
    held_quads: 16,
    least_folded_quads: 16,
    // Two quads of f32 are one sector of memory.
    scanned_quads: 2,
    scan_walks: (32, 4),
    sort_workgroup: 128,
    // That is one sector of memory.
    merged_elements: 8,
};

const TILES_OF_64: Preference = &["matmul-units-64", "matmul-int8-64", "matmul-tiled-64", "matmul-tiled-64-medium"];
const TILES_OF_128: Preference = &[
    "matmul-units-128",
    "matmul-units-64",
    "matmul-int8-128",
    "matmul-int8-64",
    "matmul-tiled-128",
    "matmul-tiled-64",
    "matmul-tiled-64-medium",
];
/// With a small cache and shared memory, the faster units need wide tiles to be fed.
const WIDE_FAST_TILES: Preference = &[
    "matmul-units-128x256",
    "matmul-units-128",
    "matmul-units-64",
    "matmul-int8-128",
    "matmul-int8-64",
    "matmul-tiled-64",
    "matmul-tiled-64-medium",
];

const DISCRETE: Heuristics =
    Heuristics { invocations_to_fill: 128 << 10, slow_flops_per_s: 1e12, slow_bytes_per_s: 50e9, ..GPU };

/// NVIDIA's and AMD's, which have registers for 64 sums.
const LARGE_DISCRETE: Heuristics = Heuristics { matmul_tiles: TILES_OF_128, has_spare_registers: true, ..DISCRETE };

const NVIDIA_INTEGRATED: Heuristics = Heuristics { matmul_tiles: TILES_OF_64, has_spare_registers: true, ..GPU };

const AMD_INTEGRATED: Heuristics = Heuristics {
    slow_flops_per_s: 200e9,
    slow_bytes_per_s: 15e9,
    matmul_tiles: WIDE_FAST_TILES,
    has_spare_registers: true,
    ..GPU
};

const APPLE: Heuristics =
    Heuristics { invocations_to_fill: 64 << 10, slow_flops_per_s: 500e9, slow_bytes_per_s: 40e9, ..GPU };

/// A driver that runs shaders on the host's processors. Matmul and attention have kernels of their own for it.
const CPU: Heuristics = Heuristics {
    invocations_to_fill: 512,
    min_workgroup: 1,
    loads_by_component: true,
    // An early start gains it nothing, and lavapipe holds the host in each submission until the one before has run.
    max_commands: 4096,
    slow_flops_per_s: 20e9,
    slow_bytes_per_s: 5e9,
    // A processor runs one vector of invocations at a time, and pays for a barrier with a switch between them.
    teams: [&["team-8-subgroups", "team-8"]; 2],
    elementwise: &["map-8x128"],
    transpose: &["transpose-registers-64"],
    topk: &["topk-8"],
    // It spills them to its first cache, at little cost.
    held_quads: 64,
    least_folded_quads: 256,
    scanned_quads: 4,
    scan_walks: (256, 64),
    sort_workgroup: 8,
    merged_elements: 256,
    ..GPU
};
