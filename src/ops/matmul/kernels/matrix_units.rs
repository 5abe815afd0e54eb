//! shaders/matmul/matrix_units.wgsl: products on cooperative matrices.

use crate::DType;
use crate::ops::fragments::Fragments;
use crate::ops::matmul::fitted::{Activations, Block, Fitted, Reading, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;
use crate::runtime::{Capabilities, Suspect};

pub const VARIANTS: Variants = &[
    Variant::new("matmul-units-128x256", |product, device| fit(product, device, block(128, 256))),
    Variant::new("matmul-units-128", |product, device| fit(product, device, block(128, 128))),
    Variant::new("matmul-units-64", |product, device| fit(product, device, block(64, 64))),
    Variant::new("matmul-units-16", |product, device| fit(product, device, block(16, 64))),
];

/// The depth that is staged at once.
const DEPTH: usize = 32;

fn fit(product: &Product, device: &Capabilities, tile: Block) -> Option<Fitted> {
    let activations = if product.may_use_f16() { Activations::as_f16(product, device) } else { None };
    let fragments = Fragments::of(device, if activations.is_some() { DType::F16 } else { DType::F32 })?;
    // Each invocation decodes one slice of 16 weights.
    let workgroup = tile.columns * DEPTH / 16;
    let (side, jobs) = (fragments.side, workgroup / fragments.widest);
    let area = (tile.rows * tile.columns).checked_div(jobs).filter(|&area| area >= side * side)?;
    // A workgroup of 512 leaves a lane 128 registers on a Radeon. A narrow job holds fewer fragments of `b`.
    let has_few_registers = workgroup > 256;
    let job_rows = if has_few_registers { area / 32 } else { 1 << (area.ilog2() / 2) }.min(tile.rows);
    let job_columns = area / job_rows;
    // A strip has a quad for each lane, if the job is that wide.
    let strip_columns = (4 * fragments.widest / side).clamp(side, job_columns);

    let staged_bytes = |lines: usize, along_depth: bool| match along_depth {
        true => lines * fragments.row_bytes(DEPTH),
        false => DEPTH * fragments.row_bytes(lines),
    };
    // Whether `a` is stored along the depth may change as it is prepared.
    let a_bytes = staged_bytes(tile.rows, true).max(staged_bytes(tile.rows, false));
    // Fragments load fastest along the depth, and runs of channels can be staged that way.
    let b_along_depth = product.b_along_depth() || product.channel_run() > 1;
    // Pieces across the lines take more addresses.
    (tile.suits_a_faster_unit(product) && (b_along_depth || !has_few_registers)).then(|| {
        Fitted {
            constants: fragments.constants().into(),
            workgroup_bytes: a_bytes + staged_bytes(tile.columns, b_along_depth) + 4 * jobs * side * strip_columns,
            b: if product.channel_run() > 1 { Reading::ALONG_DEPTH } else { Reading::AS_STORED },
            activations: activations.unwrap_or(Activations::Floats),
            suspect: Some(Suspect::MatrixUnits),
            least_part: 64,
            is_heavy: true,
            ..Fitted::new("matmul/matrix_units", workgroup, tile)
        }
        .with("JOB_ROWS", job_rows)
        .with("JOB_COLUMNS", job_columns)
        .with("STRIP_COLUMNS", strip_columns)
    })
}
