//! Planning: from shapes, strides, dtypes and capabilities to dispatch records, without a device.

mod operand;
mod planner;
pub mod rows;
mod split;
mod step;

pub use operand::{Operand, merge_axes};
pub use planner::{Plan, Planner, Variant};
pub use split::Cut;
pub use step::Step;

/// A driver that runs on the CPU takes this many invocations as one vector.
pub const CPU_LANES: usize = 8;
