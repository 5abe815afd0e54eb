//! shaders/matmul/direct.wgsl: a few rows times weights, with no staging.

use crate::ops::matmul::fitted::{Fitted, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-direct-1", |product, _| fit(product, 1)),
    Variant::new("matmul-direct-4", |product, _| fit(product, 4)),
    Variant::new("matmul-direct-16", |product, _| fit(product, 16)),
];

const WORKGROUP: usize = 64;

/// The columns that an invocation owns.
const COLUMNS: usize = 4;

fn fit(product: &Product, rows: usize) -> Option<Fitted> {
    let tile = block(rows, WORKGROUP * COLUMNS);
    // A block's decoder leaves no registers for many rows.
    let is_apt = tile.is_as_tall_as(product) && product.b_suits_quads() && (rows <= 4 || !product.b.dtype.is_block());
    is_apt.then(|| Fitted { least_part: 16, ..Fitted::new("matmul/direct", WORKGROUP, tile).with("COLUMNS", COLUMNS) })
}
