//! The device and everything that talks to it. No other module calls wgpu.

mod builder;
mod device;
mod gpu;
mod hooks;
mod memory;
mod replay;
mod shader;
mod submit;
mod timing;

pub use builder::GpuBuilder;
#[cfg(not(target_arch = "wasm32"))]
pub use device::adapter::adapters;
pub use device::adapter::{AdapterInfo, AdapterKind, Backend, adapters_async};
pub use device::borrow::check_adapter;
pub use device::capabilities::Capabilities;
pub use device::family::Family;
pub use device::heuristics::Heuristics;
pub use device::workarounds::Workarounds;
pub use gpu::Gpu;
pub use hooks::class::Class;
pub use hooks::executor::Executor;
pub use hooks::overrides::{Choice, Overrides, Trace};
pub use hooks::winners::Tuning;
pub use memory::buffer::Buffer;
pub use memory::statistics::Statistics;
pub use replay::sequence::Sequence;
pub use shader::dispatch::{Binding, Dispatch};
pub use shader::kernel::{Constant, Kernel, SOURCES, Storage};
pub use shader::params::Params;
pub(crate) use submit::custom::{Compiled, Definition};
pub use submit::pacing::count_submissions;
pub(crate) use submit::program::{Program, ProgramKey};
pub use timing::clock::{Clock, Timing};
pub use timing::events::{Event, Recording};
