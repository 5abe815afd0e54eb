//! shaders/matmul/gemv.wgsl: one row, or a few, times weights that are stored along the depth.

use crate::DType;
use crate::ops::matmul::fitted::{Fitted, Reading, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[
    Variant::new("matmul-teams-1", |product, device| fit(product, device, 1, 128, 16)),
    Variant::new("matmul-teams-1-wide", |product, device| fit(product, device, 1, 128, 32)),
    Variant::new("matmul-teams-1-short", |product, device| fit(product, device, 1, 64, 8)),
    Variant::new("matmul-teams-2", |product, device| fit(product, device, 2, 128, 16)),
    Variant::new("matmul-teams-4", |product, device| fit(product, device, 4, 128, 8)),
    Variant::new("matmul-teams-8", |product, device| fit(product, device, 8, 128, 8)),
];

const SLICE_VALUES: usize = 16;

fn fit(product: &Product, device: &Capabilities, rows: usize, workgroup: usize, team: usize) -> Option<Fitted> {
    let needs_many_registers = rows > 1 || has_wide_spans(product.b.dtype) || !product.neighbours.is_empty();
    let saves_registers = needs_many_registers && !device.heuristics().has_spare_registers;
    // A team's sums for one row are a quad, which a gate shares. Eight rows leave registers for only half as many.
    let is_halved = rows == 8 || saves_registers;
    let columns = if is_halved { 2 } else { 4 } / if product.c.is_some() { 2 } else { 1 };
    let teams = workgroup / team;
    let tile = block(rows, teams * columns);
    let longest_span = product.weights().map(|weight| span_values(weight.dtype)).max()?;
    // Long spans would leave most of a team without weights, or FXC with the code of every slice for every row.
    let is_shallow = product.depth() <= team * SLICE_VALUES;
    let has_short_spans = longest_span > SLICE_VALUES && (is_shallow || device.workarounds.small_kernels && rows > 1);
    let span_quads = if has_short_spans { SLICE_VALUES } else { longest_span } / 4;
    let sum_quads = rows * teams * (team + 1);
    let staged_quads = sum_quads.max(rows * team * (span_quads + 1));
    let squares = if product.norm.is_some() { sum_quads } else { 1 };
    (tile.is_as_tall_as(product) && product.b_decodes_cheaply() && product.b_along_depth()).then(|| {
        let plain = (Fitted::new("matmul/gemv", workgroup, tile))
            .with("HAS_SPARE_REGISTERS", device.heuristics().has_spare_registers)
            .with("SAVES_REGISTERS", saves_registers)
            .with("SHORT_SPANS", has_short_spans);
        Fitted {
            workgroup_bytes: 16 * staged_quads + (4 * squares).next_multiple_of(16),
            depth_step: team * 4 * span_quads,
            a: Reading::ALONG_DEPTH,
            b: Reading::ALONG_DEPTH,
            stores_quads: columns == 4,
            takes_layers: true,
            takes_neighbours: true,
            is_heavy: true,
            ..plain.with("COLUMNS", columns).with("TEAM", team).with("STAGED_QUADS", staged_quads)
        }
    })
}

/// The weights that a member of a team takes from a column in one step. The shaders of each format agree.
pub fn span_values(dtype: DType) -> usize {
    match dtype.block_values() {
        _ if dtype == DType::Q3K => 128,
        1 => SLICE_VALUES,
        256.. => 64,
        _ => 32,
    }
}

/// Whether eight rows at once would take more registers than the device has.
pub fn eight_rows_spill(product: &Product, device: &Capabilities) -> bool {
    let is_demanding = product.c.is_some() || product.weights().any(|weight| has_wide_spans(weight.dtype));
    is_demanding && !device.heuristics().has_spare_registers
}

/// Whether a span of the format takes 16 registers or more.
fn has_wide_spans(dtype: DType) -> bool {
    matches!(dtype, DType::Q3K | DType::Q5K | DType::Q6K)
}
