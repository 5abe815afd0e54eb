//! shaders/matmul/matrix_units.wgsl: products in f16, on cooperative matrices.

use crate::ops::matmul::fitted::{Block, Fitted, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-units-128", |product, device| fit(product, device, block(128, 128), 64)),
    Variant::new("matmul-units-64", |product, device| fit(product, device, SMALLEST, 32)),
];

/// Matrix units are several times as fast, so this tile pays even when it is mostly empty.
const SMALLEST: Block = block(64, 64);

const JOB_ROWS: usize = 32;

fn fit(product: &Product, device: &Capabilities, tile: Block, job_columns: usize) -> Option<Fitted> {
    let (side, (_, widest)) = (device.matrix_tile? as usize, device.subgroups?);
    let jobs = tile.rows / JOB_ROWS * (tile.columns / job_columns);
    // One subgroup a job, at the likeliest width.
    let workgroup = (jobs * device.heuristics().subgroup_width.unwrap_or(widest as usize)).max(64);
    let is_apt = tile.is_half_filled_by(product) || (tile.rows == SMALLEST.rows && product.rows() > 4);
    (product.may_use_f16() && is_apt).then(|| Fitted {
        // Both operands as padded f16, and a square of 16 x 16 sums for each job.
        workgroup_bytes: 2 * 40 * (tile.rows + tile.columns) + 1024 * jobs,
        uses_matrix_units: true,
        is_heavy: true,
        ..Fitted::new("matmul/matrix_units", workgroup, tile).with("JOB_COLUMNS", job_columns).with("SIDE", side)
    })
}
