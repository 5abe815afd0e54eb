//! Buffers, and the pools and caches that keep them for reuse.

pub(super) mod buffer;
pub(super) mod pool;
pub(super) mod staging;
