//! shaders/attention/matrix.wgsl: FlashAttention in f16, on cooperative matrices.

use crate::DType;
use crate::ops::attention::fitted::{Fitted, SKIPPING_BYTES, SKIPPING_ITERATIONS, Sizes, Variants, quads};
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[Variant::new("flash-matrix", fit)];

fn fit(sizes: &Sizes, device: &Capabilities) -> Option<Fitted> {
    let (workgroup, rows, keys) = (128, 32, 64);
    let (side, (narrowest, widest)) = (device.matrix_tile? as usize, device.subgroups?);
    let (head_quads, value_quads) = (quads(sizes.head, 4), quads(sizes.value, 4));
    let halves = rows * (4 * head_quads + 8) + (keys + rows) * (keys + 8);
    let floats = rows * (keys + 4) + side * side;
    let slices = (4 * head_quads).div_ceil(keys) + (4 * value_quads).div_ceil(keys);
    let turns = (keys / side).div_ceil((workgroup / widest.max(1) as usize).max(1));
    let has_whole_subgroups = narrowest > 0 && widest as usize <= workgroup;
    // Staging large heads element by element takes more registers than there are.
    let can_stage = sizes.aligned || sizes.head.max(sizes.value) <= 64;
    (sizes.dtypes == [DType::F16; 3] && has_whole_subgroups && can_stage).then(|| Fitted {
        shader: "attention/matrix",
        workgroup,
        rows,
        keys,
        head_quads,
        value_quads,
        constants: vec![("SIDE", side.into())],
        iterations: SKIPPING_ITERATIONS + 1 + slices * (10 + turns * (keys / side + 2)),
        workgroup_bytes: 2 * halves + 4 * floats + SKIPPING_BYTES,
        uses_matrix_units: true,
    })
}
