//! shaders/attention/tiled.wgsl: FlashAttention on a GPU's ordinary arithmetic.

use crate::ops::attention::fitted::{Fitted, QUAD_BYTES, SKIPPING_BYTES, SKIPPING_ITERATIONS, Sizes, Variants, quads};
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("flash-64x32", |sizes, device| fit(sizes, device, [64, 32], 8, true)),
    Variant::new("flash-64x64", |sizes, device| fit(sizes, device, [64, 64], 8, true)),
    Variant::new("flash-32x64", |sizes, device| fit(sizes, device, [32, 64], 16, true)),
    Variant::new("flash-16x128", |sizes, device| fit(sizes, device, [16, 128], 32, true)),
    // These leave room for more workgroups at once.
    Variant::new("flash-64x32-lean", |sizes, device| fit(sizes, device, [64, 32], 8, false)),
    Variant::new("flash-32x64-lean", |sizes, device| fit(sizes, device, [32, 64], 16, false)),
    Variant::new("flash-16x128-lean", |sizes, device| fit(sizes, device, [16, 128], 32, false)),
];

/// `across` invocations share a row. The queries are `resident` in workgroup memory, or else read again and again.
fn fit(
    sizes: &Sizes,
    device: &Capabilities,
    [rows, keys]: [usize; 2],
    across: usize,
    resident: bool,
) -> Option<Fitted> {
    /// With four rows, 32 registers of sums. With more, Intel's and Apple's GPUs spill.
    const MAX_SUM_QUADS: usize = 2;
    let workgroup = rows / 4 * across;
    let (head_quads, value_quads) = (quads(sizes.head, 4), quads(sizes.value, across));
    let head_slice = if head_quads.is_multiple_of(8) && keys <= 64 { 8 } else { 4 };
    let query_quads = if resident { rows * (head_quads + 1) } else { 1 };
    let tile_quads = usize::max(keys * (head_slice + 1), rows * (keys / 4 + 1));
    // A tile that is wider than the values need leaves invocations idle.
    let is_apt = value_quads / across <= MAX_SUM_QUADS && (across <= 16 || sizes.head.max(sizes.value) > 64);
    is_apt.then(|| Fitted {
        shader: "attention/tiled",
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: vec![
            ("ACROSS", across.into()),
            ("HEAD_SLICE", head_slice.into()),
            ("RESIDENT", resident.into()),
            ("HAS_SPARE_REGISTERS", device.heuristics().has_spare_registers.into()),
        ],
        // A loop's last test counts as an iteration too.
        iterations: SKIPPING_ITERATIONS + 3 + head_quads / head_slice * (head_slice + 2) + keys / 4,
        workgroup_bytes: (query_quads + tile_quads + workgroup) * QUAD_BYTES + SKIPPING_BYTES,
        uses_matrix_units: false,
    })
}
