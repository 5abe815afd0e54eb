//! shaders/matmul/gemv.wgsl: one row, or a few, times weights that are stored along the depth.

use crate::ops::matmul::fitted::{Fitted, Reading, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-teams-1", |product, _| fit(product, 1, 128, 32)),
    Variant::new("matmul-teams-1-short", |product, _| fit(product, 1, 64, 8)),
    Variant::new("matmul-teams-4", |product, _| fit(product, 4, 64, 16)),
    Variant::new("matmul-teams-16", |product, _| fit(product, 16, 64, 16)),
];

/// The columns that a team owns. With a gate's two more, they are one quad of sums.
const COLUMNS: usize = 2;

fn fit(product: &Product, rows: usize, workgroup: usize, team: usize) -> Option<Fitted> {
    let tile = block(rows, workgroup / team * COLUMNS);
    (tile.is_as_tall_as(product) && product.b_decodes_cheaply() && product.b_along_depth()).then(|| Fitted {
        workgroup_bytes: 4 * 16 * workgroup,
        a: Reading::ALONG_DEPTH,
        b: Reading::ALONG_DEPTH,
        stores_quads: false,
        takes_layers: rows == 1,
        ..Fitted::new("matmul/gemv", workgroup, tile).with("COLUMNS", COLUMNS).with("TEAM", team)
    })
}
