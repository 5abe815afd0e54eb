//! Finding the fastest kernel variants on a device.

mod first_use;
mod search;
mod tuner;

pub use search::Tuned;
pub use tuner::Tuner;
