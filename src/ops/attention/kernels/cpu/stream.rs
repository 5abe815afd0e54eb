//! shaders/attention/cpu/stream.wgsl: a few rows, in one subgroup.

use crate::ops::attention::fitted::{DECODING_ROWS, FEW_ROWS, Fitted, Sizes, Variants, quads};
use crate::plan::{CPU_LANES, Variant};
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[Variant::new("decode-stream", fit)];

fn fit(sizes: &Sizes, device: &Capabilities) -> Option<Fitted> {
    let is_one_subgroup = device.is_one_subgroup(CPU_LANES);
    let fills_lanes = sizes.head.min(sizes.value) >= 4 * CPU_LANES;
    (is_one_subgroup && fills_lanes && sizes.rows <= DECODING_ROWS).then(|| Fitted {
        shader: "attention/cpu/stream",
        workgroup: CPU_LANES,
        rows: sizes.rows.div_ceil(sizes.rows.div_ceil(FEW_ROWS)),
        keys: 4,
        head_quads: quads(sizes.head, CPU_LANES),
        value_quads: quads(sizes.value, CPU_LANES),
        constants: vec![("WIDE", device.int64.into()), ("PREFETCH", device.workarounds.prefetch_gathers.into())],
        iterations: 1,
        workgroup_bytes: 0,
        uses_matrix_units: false,
    })
}
