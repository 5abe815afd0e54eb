//! Planning: from shapes, strides, dtypes and capabilities to dispatch records, without a device.

mod operand;
mod planner;
pub mod rows;
mod split;
mod step;

pub use operand::{Operand, merge_axes};
pub use planner::{Planner, Variant};
pub use split::Cut;
pub use step::Step;

/// A software adapter runs a workgroup of this many as one vector.
pub const SOFTWARE_LANES: usize = 8;
