//! Runs WGSL kernels on the host as a GPU would, at any subgroup width, to find their faults and count their work.
//!
//! A [`Shader`] is naga's IR. For each dispatch, `lower` flattens it into the `code` of a register machine, and `machine`
//! runs that: the invocations of a subgroup in lockstep, and the subgroups of a workgroup in turn from barrier to
//! barrier. A [`Simulator`] stands in for the device behind a `ridgepoint::Gpu`, so that any call can be simulated.

mod code;
mod counts;
mod device;
mod fault;
mod lanes;
mod lower;
mod machine;
mod options;
mod shader;

pub use counts::{Conflict, Counts, Traffic};
pub use device::{Simulator, count, shader_of};
pub use fault::{Fault, FaultKind};
pub use options::{Liberties, Options};
pub use shader::{Buffer, Launch, Shader};
