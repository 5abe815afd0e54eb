//! The matmul kernels, one a file. Each has `VARIANTS`, and the build script gathers those into [`ALL`].

pub mod cpu;
mod direct;
pub mod gemv;
mod integer_dots;
mod matrix_units;
pub mod small;
mod tiled;

/// The kernels that any device may get.
pub const ALL: &[super::fitted::Variants] = include!(concat!(env!("OUT_DIR"), "/matmul_kernels.rs"));
