//! What capturing keeps of some operations, to run them many times.

pub(super) mod captured;
pub(super) mod prepared;
