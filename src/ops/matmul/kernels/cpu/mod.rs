//! The matmul kernels for drivers that run on the CPU, which have no registers to run out of.

mod direct;
mod stream;

use crate::ops::matmul::fitted::Variants;
use crate::ops::matmul::product::{FEW_ROWS, Product};

pub const ALL: &[Variants] = include!(concat!(env!("OUT_DIR"), "/matmul_kernels_cpu.rs"));

/// The variants to prefer there, best first.
pub fn defaults(product: &Product) -> &'static [&'static str] {
    match product.rows() {
        1 => &["matmul-software-stream", "matmul-software-1"],
        2..=8 => &["matmul-software-4"],
        9..=FEW_ROWS => &["matmul-software-16"],
        _ => &["matmul-software-32", "matmul-software-16"],
    }
}
