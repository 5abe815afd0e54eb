//! shaders/matmul/integer_dots.wgsl: activations that are rounded to bytes, times the codes of a block format.

use crate::Precision;
use crate::ops::matmul::fitted::{Activations, Block, Fitted, Reading, Variants, block};
use crate::ops::matmul::narrow::can_narrow;
use crate::ops::matmul::product::Product;
use crate::plan::Variant;
use crate::runtime::{Capabilities, Suspect};

pub const VARIANTS: Variants = &[
    Variant::new("matmul-int8-128", |product, device| fit(product, device, block(128, 128))),
    Variant::new("matmul-int8-64", |product, device| fit(product, device, block(64, 64))),
    Variant::new("matmul-int8-16", |product, device| fit(product, device, block(16, 64))),
];

fn fit(product: &Product, device: &Capabilities, tile: Block) -> Option<Fitted> {
    let has_codes = product.b_in_chunks() && product.b.dtype.has_codes();
    let is_allowed = device.integer_dots && product.precision == Precision::Fast && has_codes;
    // Each invocation stages one of the two slices of a column, and owns four columns of some rows.
    let workgroup = 2 * tile.columns;
    // Beside the addresses of two weights, the next chunk would spill.
    let saves_registers = product.c.is_some() && !device.heuristics().has_spare_registers;
    (is_allowed && can_narrow(product, device) && tile.suits_a_faster_unit(product)).then(|| Fitted {
        workgroup_bytes: 48 * (tile.rows + tile.columns + 8),
        a: Reading::ALONG_DEPTH,
        activations: Activations::Bytes,
        suspect: Some(Suspect::IntegerDots),
        least_part: 64,
        is_heavy: true,
        ..Fitted::new("matmul/integer_dots", workgroup, tile)
            .with("ROWS", tile.rows / 8)
            .with("SAVES_REGISTERS", saves_registers)
    })
}
