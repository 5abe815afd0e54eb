//! Tensors: layouts and the views between them. What computes on tensors is in `ops`.

mod element;
mod handle;
mod interop;
mod layout;
mod overlap;
mod views;

pub use element::Element;
pub use handle::Tensor;
pub use layout::{Dims, Layout, MAX_RANK, broadcast_shapes};
