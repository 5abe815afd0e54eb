//! What can change the work that a call becomes: tuned variants, and the overrides of tests and tools.

mod cache_file;
pub(super) mod class;
pub(super) mod executor;
#[cfg(test)]
mod fingerprint;
pub(super) mod overrides;
pub(super) mod winners;
