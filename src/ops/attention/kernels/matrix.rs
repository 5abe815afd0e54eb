//! shaders/attention/matrix.wgsl: FlashAttention on cooperative matrices.

use crate::DType;
use crate::ops::attention::fitted::{Fitted, QUAD_BYTES, SKIPPING_BYTES, SKIPPING_ITERATIONS, Sizes, Variants, quads};
use crate::ops::fragments::Fragments;
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("flash-matrix", |sizes, device| fit(sizes, device, 32)),
    // This leaves room for more workgroups at once, and has twice the barriers.
    Variant::new("flash-matrix-lean", |sizes, device| fit(sizes, device, 16)),
];

/// A step takes this many `keys`.
fn fit(sizes: &Sizes, device: &Capabilities, keys: usize) -> Option<Fitted> {
    let fragments = Fragments::of(device, DType::F16).filter(|_| sizes.may_use_f16)?;
    let (side, largest) = (fragments.side, sizes.head.max(sizes.value));
    let workgroup = (4 * fragments.widest).max(64);
    let rows = workgroup / fragments.widest * side;
    let (head_quads, value_quads) = (quads(sizes.head, side / 4), quads(sizes.value, side / 4));
    let own_quads = (keys / 4).checked_div(workgroup / rows).filter(|&quads| quads > 0)?;

    let staged_bytes = keys * fragments.row_bytes(4 * head_quads.max(value_quads));
    let row_bytes = fragments.row_bytes(keys) + 4 * keys + QUAD_BYTES;
    let strips = value_quads.div_ceil(keys / 4);
    // Larger heads take more registers than there are, and sooner where they are staged element by element.
    (largest <= if sizes.aligned { 256 } else { 64 }).then(|| Fitted {
        shader: "attention/matrix",
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: (fragments.constants().into_iter())
            .chain([
                ("SCALES_QUERIES", (!sizes.dtypes[0].fits_f16()).into()),
                ("SAVES_REGISTERS", (largest > 128).into()),
            ])
            .collect(),
        iterations: SKIPPING_ITERATIONS
            + 11
            + keys * head_quads.max(value_quads) / workgroup
            + 2 * keys / side
            + strips * (own_quads + 5),
        workgroup_bytes: staged_bytes + rows * row_bytes + 4 * workgroup + QUAD_BYTES + SKIPPING_BYTES,
        uses_matrix_units: true,
    })
}
