//! shaders/matmul/small.wgsl: tiny or shallow products, a quad of outputs to an invocation.

use crate::ops::matmul::fitted::{Fitted, Reading, Variants, block};
use crate::ops::matmul::product::Product;
use crate::plan::Variant;

pub const VARIANTS: Variants = &[Variant::new("matmul-small", |product, _| is_apt(product).then(fitted))];

const WORKGROUP: usize = 64;

fn is_apt(product: &Product) -> bool {
    product.b_suits_quads() && (product.rows() * product.columns() <= 4096 || product.depth() <= 16)
}

/// It is the same for every product and device.
pub fn fitted() -> Fitted {
    Fitted {
        tiles_a_workgroup: WORKGROUP,
        least_part: 32,
        a: Reading { in_quads: false, ..Reading::ALONG_DEPTH },
        b: Reading { along_depth: Some(false), in_quads: true },
        ..Fitted::new("matmul/small", WORKGROUP, block(1, 4))
    }
}
