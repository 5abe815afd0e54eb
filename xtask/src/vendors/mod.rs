//! Five vendors' real shader compilers, as Mesa has them, on mock devices that run nothing.

mod chips;
mod listing;
mod mesa;
mod report;

pub use chips::{CHIPS, Chip, LAPTOP_CHIPS, Vendor};
pub use listing::Mix;
pub use mesa::Mesa;
pub use report::{Report, compile};
