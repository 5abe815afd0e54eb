//! Finding the fastest kernel variants on a device, and keeping them in a file.

pub(crate) mod cache;
mod first_use;
mod search;
mod tuner;

pub use search::Tuned;
pub use tuner::Tuner;
