//! The attention kernels, one a file. Each has `VARIANTS`, and the build script gathers those into [`ALL`].

pub mod cpu;
mod decode;
mod matrix;
mod tiled;

/// The kernels that any device may get.
pub const ALL: &[super::fitted::Variants] = include!(concat!(env!("OUT_DIR"), "/attention_kernels.rs"));
