//! The attention kernels, their tile sizes, and the choice among them.

use crate::DType;
use crate::plan::{Planner, SOFTWARE_LANES, Variant};
use crate::runtime::{Capabilities, Class, Family};

/// Up to this many rows on a KV head, a call is taken for a step of decoding, whose keys grow from call to call. So
/// that it needs no new pipeline as they do, neither its variant nor its kernels depend on their number.
pub const DECODING_ROWS: usize = 64;

/// The keys of the case by which such calls are tuned.
const DECODING_KEYS: usize = 4096;

/// Up to this many rows, a tile would be mostly empty, and the decode kernel is the default.
const FEW_ROWS: usize = 8;

const MATRIX_SHADER: &str = "attention/matrix";
const BROADCAST_SHADER: &str = "attention/broadcast";

const QUAD_BYTES: usize = 16;

/// The workgroup memory of shaders/attention/skipping.wgsl, and the most iterations of its loop.
const SKIPPING_BYTES: usize = 16;
const SKIPPING_ITERATIONS: usize = 9;

/// What the choice of a kernel depends on.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Over all batches.
    pub kv_heads: usize,
    /// The queries of all the heads that share one KV head.
    pub rows: usize,
    pub keys: usize,
    pub head: usize,
    pub value: usize,
    /// Those of q, k and v.
    pub dtypes: [DType; 3],
    /// Whether q, k and v all have quads along their columns.
    pub aligned: bool,
    pub causal: bool,
}

/// A file under shaders/attention/, with the settings that do not follow from the sizes.
#[derive(Debug)]
enum Kernel {
    /// `across` invocations share a row. It takes up to `bytes` of workgroup memory.
    Tiled {
        rows: usize,
        keys: usize,
        across: usize,
        bytes: usize,
    },
    Matrix,
    Broadcast,
    /// At least `team` invocations share a key.
    Decode {
        workgroup: usize,
        team: usize,
    },
    Stream,
}

const VARIANTS: &[Variant<Kernel>] = &[
    Variant { name: "flash-64x32", settings: Kernel::Tiled { rows: 64, keys: 32, across: 8, bytes: 16 << 10 } },
    Variant { name: "flash-64x64", settings: Kernel::Tiled { rows: 64, keys: 64, across: 8, bytes: 32 << 10 } },
    Variant { name: "flash-32x64", settings: Kernel::Tiled { rows: 32, keys: 64, across: 16, bytes: 24 << 10 } },
    Variant { name: "flash-matrix", settings: Kernel::Matrix },
    Variant { name: "flash-broadcast", settings: Kernel::Broadcast },
    Variant { name: "decode-teams", settings: Kernel::Decode { workgroup: 64, team: 8 } },
    Variant { name: "decode-lanes", settings: Kernel::Decode { workgroup: SOFTWARE_LANES, team: 1 } },
    Variant { name: "decode-stream", settings: Kernel::Stream },
];

/// A kernel fitted to a call's sizes and a device.
#[derive(Debug)]
pub struct Tiling {
    pub shader: &'static str,
    pub workgroup: usize,
    /// The rows that a workgroup owns.
    pub rows: usize,
    /// The keys that it takes in one step.
    pub keys: usize,
    /// The quads of each head size that it walks, padding included.
    pub head_quads: usize,
    pub value_quads: usize,
    /// The constants that only this shader has.
    pub constants: Vec<(&'static str, usize)>,
    /// The most loop iterations of an invocation in one step.
    iterations: usize,
    workgroup_bytes: usize,
}

impl Tiling {
    pub fn choose(planner: &mut Planner<'_>, sizes: &Sizes) -> Self {
        let capabilities = planner.capabilities;
        let operation = if sizes.causal { "causal" } else { "attention" };
        let keys = if sizes.rows <= DECODING_ROWS { DECODING_KEYS } else { sizes.keys.max(1) };
        let class_sizes = [sizes.kv_heads, sizes.rows, keys, sizes.head.max(sizes.value)];
        let class = Class::new(operation, &class_sizes, &[sizes.dtypes[1]]);
        let usable = |kernel: &Kernel| kernel.fit(sizes, capabilities).is_some();
        let kernel = planner.choose(class, VARIANTS, usable, defaults(sizes, capabilities));
        kernel.fit(sizes, capabilities).expect("only a usable variant is chosen")
    }

    pub fn uses_matrix_units(&self) -> bool {
        self.shader == MATRIX_SHADER
    }

    pub fn is_for_software(&self) -> bool {
        self.workgroup == SOFTWARE_LANES
    }

    /// Whether a processor's lanes load keys from different addresses.
    pub fn gathers_keys(&self) -> bool {
        self.shader != BROADCAST_SHADER && self.is_for_software()
    }

    /// The most keys that one workgroup may walk.
    pub fn max_keys(&self) -> usize {
        /// More than any kernel's loops before and after the keys.
        const OTHER_ITERATIONS: usize = 2000;
        (Capabilities::MAX_ITERATIONS - OTHER_ITERATIONS) / self.iterations * self.keys
    }
}

/// The variants in order of preference. The last of each list fits any device.
fn defaults(sizes: &Sizes, capabilities: &Capabilities) -> &'static [&'static str] {
    match capabilities.family {
        Family::Software if sizes.rows <= FEW_ROWS => &["decode-stream", "decode-lanes"],
        Family::Software => &["flash-broadcast"],
        _ if sizes.rows <= FEW_ROWS => &["decode-teams"],
        _ if sizes.rows <= 32 => &["flash-matrix", "flash-32x64"],
        Family::Nvidia => &["flash-matrix", "flash-64x64", "flash-64x32", "flash-32x64"],
        _ => &["flash-matrix", "flash-64x32", "flash-32x64"],
    }
}

impl Kernel {
    fn fit(&self, sizes: &Sizes, capabilities: &Capabilities) -> Option<Tiling> {
        let available = capabilities.max_workgroup_bytes as usize;
        let software = capabilities.is_software();
        let tiling = match *self {
            Self::Tiled { rows, keys, across, bytes } => tiled(sizes, rows, keys, across, bytes.min(available)),
            Self::Matrix => matrix(sizes, capabilities),
            // Whole rows in one invocation would spill a GPU's registers.
            Self::Broadcast => software.then(|| broadcast(sizes)),
            Self::Decode { team: 1, .. } if !software => None,
            Self::Decode { workgroup, team } => decode(sizes, workgroup, team, available),
            Self::Stream => stream(sizes, capabilities),
        }?;
        let fits = tiling.workgroup_bytes <= available && tiling.workgroup <= capabilities.max_workgroup_size as usize;
        fits.then_some(tiling)
    }
}

/// The quads that hold `columns`, rounded up to a multiple of `multiple`.
fn quads(columns: usize, multiple: usize) -> usize {
    columns.div_ceil(4).next_multiple_of(multiple)
}

fn tiled(sizes: &Sizes, rows: usize, keys: usize, across: usize, bytes: usize) -> Option<Tiling> {
    /// With four rows, 64 registers of sums.
    const MAX_SUM_QUADS: usize = 4;
    let workgroup = rows / 4 * across;
    let (head_quads, value_quads) = (quads(sizes.head, 4), quads(sizes.value, across));
    let head_slice = if head_quads.is_multiple_of(8) { 8 } else { 4 };
    let tile_quads = |value_slice: usize| {
        usize::max((rows + keys) * (head_slice + 1), rows * (keys / 4 + 1) + value_slice * value_quads)
    };
    let workgroup_bytes = |value_slice| (tile_quads(value_slice) + workgroup) * QUAD_BYTES + SKIPPING_BYTES;
    let value_slice = [32, 16, 8, 4].into_iter().find(|&slice| workgroup_bytes(slice) <= bytes)?;
    (value_quads / across <= MAX_SUM_QUADS).then(|| Tiling {
        shader: "attention/tiled",
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: vec![
            ("ACROSS", across),
            ("HEAD_SLICE", head_slice),
            ("VALUE_SLICE", value_slice),
            ("TILE_QUADS", tile_quads(value_slice)),
        ],
        // A loop's last test counts as an iteration too.
        iterations: SKIPPING_ITERATIONS
            + 3
            + head_quads / head_slice * (head_slice + 2)
            + keys / value_slice * (value_slice / 4 + 2),
        workgroup_bytes: workgroup_bytes(value_slice),
    })
}

fn matrix(sizes: &Sizes, capabilities: &Capabilities) -> Option<Tiling> {
    let (workgroup, rows, keys) = (128, 32, 64);
    let (side, (narrowest, widest)) = (capabilities.matrix_tile? as usize, capabilities.subgroups?);
    let (head_quads, value_quads) = (quads(sizes.head, 4), quads(sizes.value, 4));
    let halves = rows * (4 * head_quads + 8) + (keys + rows) * (keys + 8);
    let floats = rows * (keys + 4) + side * side;
    let slices = (4 * head_quads).div_ceil(keys) + (4 * value_quads).div_ceil(keys);
    let turns = (keys / side).div_ceil((workgroup / widest.max(1) as usize).max(1));
    let has_whole_subgroups = narrowest > 0 && widest as usize <= workgroup;
    // Staging large heads element by element takes more registers than there are.
    let can_stage = sizes.aligned || sizes.head.max(sizes.value) <= 64;
    (sizes.dtypes == [DType::F16; 3] && has_whole_subgroups && can_stage).then(|| Tiling {
        shader: MATRIX_SHADER,
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: vec![("SIDE", side)],
        iterations: SKIPPING_ITERATIONS + 1 + slices * (10 + turns * (keys / side + 2)),
        workgroup_bytes: 2 * halves + 4 * floats + SKIPPING_BYTES,
    })
}

fn broadcast(sizes: &Sizes) -> Tiling {
    let (head_quads, value_quads) = (quads(sizes.head, 1), quads(sizes.value, 1));
    // The code is unrolled over rows and columns, and its length decides how long it takes to compile.
    let rows_each = if sizes.rows <= 16 { 2 } else { 4 }.min(128 / (head_quads + value_quads));
    let workgroup = SOFTWARE_LANES;
    Tiling {
        shader: BROADCAST_SHADER,
        workgroup,
        rows: workgroup * rows_each,
        keys: 4,
        head_quads,
        value_quads,
        constants: Vec::new(),
        iterations: 1,
        workgroup_bytes: 0,
    }
}

fn decode(sizes: &Sizes, workgroup: usize, team: usize, bytes: usize) -> Option<Tiling> {
    if sizes.rows > DECODING_ROWS {
        return None;
    }
    // Larger teams keep each member's sums within its registers.
    let team = if team > 1 && sizes.value > 64 { 2 * team } else { team };
    let teams = workgroup / team;
    let (head_quads, value_quads) = (quads(sizes.head, team), quads(sizes.value, team));
    let share_quads = |rows: usize| usize::max(rows * workgroup, teams * value_quads);
    let workgroup_bytes = |rows: usize| {
        let figures = (4 * teams * rows).next_multiple_of(QUAD_BYTES);
        (rows * head_quads + share_quads(rows) + teams * rows) * QUAD_BYTES + 2 * figures
    };
    let most_rows = (1..=FEW_ROWS).rfind(|&rows| workgroup_bytes(rows) <= bytes)?;
    let rows = sizes.rows.div_ceil(sizes.rows.div_ceil(most_rows));
    Some(Tiling {
        shader: "attention/decode",
        workgroup,
        rows,
        keys: 4 * teams,
        head_quads,
        value_quads,
        constants: vec![("TEAM", team), ("SHARE_QUADS", share_quads(rows))],
        // Lanes that read alone first touch their keys, and then their values.
        iterations: 2 + head_quads / team + if team == 1 { 2 * (teams + 1) } else { 0 },
        workgroup_bytes: workgroup_bytes(rows),
    })
}

fn stream(sizes: &Sizes, capabilities: &Capabilities) -> Option<Tiling> {
    let is_one_subgroup = capabilities.is_one_subgroup(SOFTWARE_LANES);
    let fills_lanes = sizes.head.min(sizes.value) >= 4 * SOFTWARE_LANES;
    (capabilities.is_software() && is_one_subgroup && fills_lanes && sizes.rows <= DECODING_ROWS).then(|| Tiling {
        shader: "attention/stream",
        workgroup: SOFTWARE_LANES,
        rows: sizes.rows.div_ceil(sizes.rows.div_ceil(FEW_ROWS)),
        keys: 4,
        head_quads: quads(sizes.head, SOFTWARE_LANES),
        value_quads: quads(sizes.value, SOFTWARE_LANES),
        constants: Vec::new(),
        iterations: 1,
        workgroup_bytes: 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_head_size_has_a_default_on_the_least_device() {
        for family in [Family::Software, Family::Nvidia, Family::Unknown] {
            let capabilities = Capabilities { family, max_workgroup_size: 128, ..Capabilities::WEBGPU };
            for (head, value) in (1..=256).flat_map(|size| [(size, size), (size, 257 - size)]) {
                for rows in [1, 8, 9, 1000] {
                    let dtypes = [DType::F32; 3];
                    let sizes =
                        Sizes { kv_heads: 1, rows, keys: 100, head, value, dtypes, aligned: true, causal: false };
                    let last = defaults(&sizes, &capabilities).last().unwrap();
                    let variant = VARIANTS.iter().find(|variant| variant.name == *last).unwrap();
                    assert!(variant.settings.fit(&sizes, &capabilities).is_some(), "{last} for {sizes:?}");
                }
            }
        }
    }
}
