//! What can change the work that a call becomes: tuned variants, and the overrides of tests and tools.

pub(super) mod class;
pub(super) mod executor;
pub(super) mod overrides;
pub(super) mod winners;
