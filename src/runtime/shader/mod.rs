//! Kernels: their source, their parameters, their dispatches and their compiled pipelines.

pub(super) mod dispatch;
pub(super) mod kernel;
pub(super) mod params;
pub(super) mod pipelines;
pub(super) mod poison;

use dispatch::Dispatch;
use kernel::Kernel;
use params::Params;
