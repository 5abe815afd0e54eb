//! GPU compute on any vendor's hardware, with a roofline that says how close each kernel comes to the limit.
//!
//! Open a [`Gpu`], make [`Tensor`]s on it, and call operations on them. [`Matmul`] and [`Attention`] have builders for
//! their options. Work is recorded and submitted in batches, and reading a tensor waits for it.
//!
//! ```
//! use ridgepoint::{Gpu, Tensor};
//!
//! let gpu = Gpu::new()?;
//! let a = Tensor::from_slice(&gpu, &[2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
//! let row_sums = a.matmul(&a)?.sum(&[1])?;
//! assert_eq!(row_sums.to_vec::<f32>()?, [17.0, 37.0]);
//! # Ok::<(), ridgepoint::Error>(())
//! ```
//!
//! [`roofline`] measures what the device can do, [`specs`] knows what its datasheet says, [`predict`] turns either into
//! tokens per second, and a [`Tuner`] finds the fastest kernels for it.
//!
//! No input makes the library panic: every failure is an [`Error`]. On wasm32 the blocking calls do not exist, and each
//! has an async form.

#[allow(missing_docs, reason = "reachable only through `internal`")]
mod cases;
mod chart;
mod cost;
mod dtype;
mod error;
mod folder;
mod getters;
mod gguf;
mod machine;
mod notes;
mod ops;
mod plan;
pub mod predict;
#[allow(missing_docs, reason = "reachable only through `internal`")]
mod reference;
pub mod roofline;
mod runtime;
pub mod specs;
mod tensor;
mod text_file;
mod tune;
mod units;
#[cfg(feature = "weights")]
pub mod weights;

pub use cases::Progress;
pub use cost::Cost;
pub use dtype::DType;
pub use error::{Error, Result};
#[doc(no_inline)]
pub use half::{bf16, f16};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use ops::{
    Activation, Attention, Conv, CustomKernel, CustomKernelBuilder, Expr, KvCache, Launch, Matmul, PendingRead, Pool,
    Precision, Reduction, RopeLayout, Sampling,
};
#[cfg(not(target_arch = "wasm32"))]
pub use runtime::adapters;
pub use runtime::{
    AdapterInfo, AdapterKind, Backend, Clock, Gpu, GpuBuilder, Sequence, Statistics, Timing, Tuning, adapters_async,
};
pub use tensor::{Element, Tensor};
pub use tune::{Tuned, Tuner};
pub use {half, wgpu};

/// What the command-line tool, the tests and the benchmarks need. It is not offered to users, and may change in any
/// release.
#[doc(hidden)]
pub mod internal {
    pub mod chart {
        pub use crate::chart::{Axis, Chart, Page, Series};
    }
    pub mod cases {
        pub use crate::cases::*;
    }
    pub mod formulas {
        pub use crate::specs::formulas::*;
    }
    pub mod machine {
        pub use crate::machine::*;
    }
    pub mod models {
        pub use crate::predict::model::installed::Installed;
        pub use crate::predict::model::well_known::all as well_known;
    }
    pub mod notes {
        pub use crate::notes::those_that_hold;
    }
    pub mod reference {
        pub use crate::reference::*;
    }
    pub mod runtime {
        pub use crate::runtime::*;
    }
    pub mod view {
        pub use crate::roofline::view::{Comparison, Document, of_bench, of_comparison, of_report, rooflines};
    }
    pub mod units {
        pub use crate::units::{format, parse};
    }
}

#[cfg(not(target_arch = "wasm32"))]
const _: () = {
    const fn shared_across_threads<T: Send + Sync>() {}
    shared_across_threads::<Gpu>();
    shared_across_threads::<Tensor>();
    shared_across_threads::<Error>();
    shared_across_threads::<Expr>();
    shared_across_threads::<Sequence>();
    shared_across_threads::<CustomKernel>();
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
