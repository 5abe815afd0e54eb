//! shaders/attention/tiled.wgsl: FlashAttention on a GPU's ordinary arithmetic.

use crate::ops::attention::fitted::{Fitted, QUAD_BYTES, SKIPPING_BYTES, SKIPPING_ITERATIONS, Sizes, Variants, quads};
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("flash-64x32", |sizes, device| fit(sizes, device, [64, 32], 8, 16 << 10)),
    Variant::new("flash-64x64", |sizes, device| fit(sizes, device, [64, 64], 8, 32 << 10)),
    Variant::new("flash-32x64", |sizes, device| fit(sizes, device, [32, 64], 16, 24 << 10)),
];

/// `across` invocations share a row. It takes up to `bytes` of workgroup memory.
fn fit(sizes: &Sizes, device: &Capabilities, [rows, keys]: [usize; 2], across: usize, bytes: usize) -> Option<Fitted> {
    /// With four rows, 64 registers of sums.
    const MAX_SUM_QUADS: usize = 4;
    let most_bytes = if device.workarounds.small_attention_tiles { 16 << 10 } else { device.max_workgroup_bytes };
    let bytes = bytes.min(most_bytes as usize);
    let workgroup = rows / 4 * across;
    let (head_quads, value_quads) = (quads(sizes.head, 4), quads(sizes.value, across));
    let head_slice = if head_quads.is_multiple_of(8) { 8 } else { 4 };
    let tile_quads = |value_slice: usize| {
        usize::max((rows + keys) * (head_slice + 1), rows * (keys / 4 + 1) + value_slice * value_quads)
    };
    let workgroup_bytes = |value_slice| (tile_quads(value_slice) + workgroup) * QUAD_BYTES + SKIPPING_BYTES;
    let value_slice = [32, 16, 8, 4].into_iter().find(|&slice| workgroup_bytes(slice) <= bytes)?;
    (value_quads / across <= MAX_SUM_QUADS).then(|| Fitted {
        shader: "attention/tiled",
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: vec![
            ("ACROSS", across.into()),
            ("HEAD_SLICE", head_slice.into()),
            ("VALUE_SLICE", value_slice.into()),
            ("TILE_QUADS", tile_quads(value_slice).into()),
        ],
        // A loop's last test counts as an iteration too.
        iterations: SKIPPING_ITERATIONS
            + 3
            + head_quads / head_slice * (head_slice + 2)
            + keys / value_slice * (value_slice / 4 + 2),
        workgroup_bytes: workgroup_bytes(value_slice),
        uses_matrix_units: false,
    })
}
