//! shaders/matmul/cpu/direct.wgsl: any product, with no staging.

use crate::ops::matmul::fitted::{Block, Fitted, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::{CPU_LANES, Variant};
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-software-1", |product, device| fit(product, device, ONE_ROW)),
    Variant::new("matmul-software-4", |product, device| fit(product, device, block(4, 4))),
    Variant::new("matmul-software-16", |product, device| fit(product, device, block(16, 4))),
    Variant::new("matmul-software-32", |product, device| fit(product, device, block(32, 8))),
];

pub const ONE_ROW: Block = block(1, 4);

/// An invocation owns `each`.
fn fit(product: &Product, device: &Capabilities, each: Block) -> Option<Fitted> {
    // With a whole chunk unrolled, the tallest tile would take minutes to compile.
    let tallest = if product.b.dtype.is_block() { 16 } else { 32 };
    let is_apt = each.is_as_tall_as(product) || (each.rows == tallest && product.rows() > tallest);
    (each.rows <= tallest && is_apt && product.b_decodes_cheaply()).then(|| fitted(device, each))
}

pub fn fitted(device: &Capabilities, each: Block) -> Fitted {
    let plain = Fitted::new("matmul/cpu/direct", CPU_LANES, block(each.rows, CPU_LANES * each.columns));
    Fitted { is_heavy: true, takes_short_quads: true, reads_in_strips: true, ..plain }
        .with("COLUMNS", each.columns)
        .with("WIDE", device.int64)
        .with("PREFETCH", device.workarounds.prefetch_gathers)
}
