//! Buffers, the count of their bytes, and the pools and caches that keep them for reuse.

pub(super) mod buffer;
pub(super) mod fate;
pub(super) mod ledger;
pub(super) mod pool;
pub(super) mod staging;
