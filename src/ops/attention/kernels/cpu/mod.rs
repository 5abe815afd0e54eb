//! The attention kernels for drivers that run on the CPU. Whole rows in one invocation would spill a GPU's registers.

mod broadcast;
mod lanes;
mod stream;

use crate::ops::attention::fitted::{FEW_ROWS, Sizes, Variants};

pub const ALL: &[Variants] = include!(concat!(env!("OUT_DIR"), "/attention_kernels_cpu.rs"));

/// The variants to prefer there, best first.
pub fn defaults(sizes: &Sizes) -> &'static [&'static str] {
    if sizes.rows <= FEW_ROWS { &["decode-stream", "decode-lanes"] } else { &["flash-broadcast"] }
}
