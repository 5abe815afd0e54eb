//! The tests that need an adapter. They are one binary, since each binary links wgpu and compiles its own pipelines.

mod attention;
mod bad_drivers;
mod catalogue;
mod copy;
mod elementwise;
mod embedding;
mod fast;
mod faults;
mod formats;
mod matmul;
mod memory;
mod plans;
mod profiler;
mod programs;
mod quantizers;
mod rearrange;
mod reductions;
mod roofline;
mod rope;
mod runtime;
mod structure;
mod support;
mod threads;
mod tuning;
