//! Operations on the windows of an image or a signal: convolution and pooling.

mod conv;
mod geometry;
mod planes;
mod pool;
mod stacking;
mod transposed;

pub use conv::Conv;
pub(super) use geometry::Windows;
pub use pool::Pool;
