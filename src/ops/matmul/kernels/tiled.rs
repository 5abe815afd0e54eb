//! shaders/matmul/tiled.wgsl: large products, staged in workgroup memory.

use crate::ops::matmul::fitted::{Block, Fitted, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-tiled-128", |product, device| fit(product, device, block(128, 128), block(8, 8))),
    Variant::new("matmul-tiled-64", |product, device| fit(product, device, block(64, 64), block(8, 8))),
    Variant::new("matmul-tiled-64-medium", |product, device| fit(product, device, block(64, 64), block(8, 4))),
    Variant::new("matmul-tiled-64-light", |product, device| fit(product, device, block(64, 64), block(4, 4))),
    Variant::new("matmul-tiled-32", |product, device| fit(product, device, SMALLEST, block(4, 4))),
    Variant::new("matmul-tiled-16", |product, device| {
        fit(product, device, block(16, 64), block(4, 4)).filter(|_| product.rows() <= 32)
    }),
];

/// The tile that takes any product, and so is the last resort.
const SMALLEST: Block = block(32, 32);

/// An invocation owns `each` of a workgroup's `tile`.
fn fit(product: &Product, device: &Capabilities, tile: Block, each: Block) -> Option<Fitted> {
    let workgroup = tile.rows / each.rows * (tile.columns / each.columns);
    let staged_depth = if product.b_in_chunks() { 32 } else { 16 };
    // Beside blocks that wait to be decoded, or the places of an image's windows, the next tile of `a` would spill.
    let saves_registers =
        (product.b_in_chunks() || product.patches.is_some()) && !device.heuristics().has_spare_registers;
    (tile.rows == SMALLEST.rows || tile.is_half_filled_by(product)).then(|| Fitted {
        workgroup_bytes: size_of::<f32>() * staged_depth * (tile.rows + tile.columns),
        least_part: 64,
        is_heavy: true,
        ..Fitted::new("matmul/tiled", workgroup, tile)
            .with("ROWS", each.rows)
            .with("COLUMNS", each.columns)
            .with("SAVES_REGISTERS", saves_registers)
    })
}
