//! Capturing operations once, to run them many times.

pub(super) mod capture;
pub(super) mod sequence;
