//! shaders/matmul/tiled.wgsl: large products, staged in workgroup memory.

use crate::ops::matmul::fitted::{Block, Fitted, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-tiled-128", |product, _| fit(product, block(128, 128), block(8, 8))),
    Variant::new("matmul-tiled-64", |product, _| fit(product, block(64, 64), block(8, 8))),
    Variant::new("matmul-tiled-64-light", |product, _| fit(product, block(64, 64), block(4, 4))),
    Variant::new("matmul-tiled-32", |product, _| fit(product, SMALLEST, block(4, 4))),
];

/// The tile that takes any product, and so is the last resort.
const SMALLEST: Block = block(32, 32);

/// An invocation owns `each` of a workgroup's `tile`.
fn fit(product: &Product, tile: Block, each: Block) -> Option<Fitted> {
    let workgroup = tile.rows / each.rows * (tile.columns / each.columns);
    let staged_depth = if product.b_in_chunks() { 32 } else { 16 };
    (tile.rows == SMALLEST.rows || tile.is_half_filled_by(product)).then(|| Fitted {
        workgroup_bytes: size_of::<f32>() * staged_depth * (tile.rows + tile.columns),
        is_heavy: true,
        ..Fitted::new("matmul/tiled", workgroup, tile).with("ROWS", each.rows).with("COLUMNS", each.columns)
    })
}
