//! Naming wgpu's objects by number, which is cheaper to hash and to copy than their handles are.

use std::sync::atomic::{AtomicU64, Ordering};

/// An object and a number that nothing else in the process has.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Numbered<T> {
    pub raw: T,
    pub number: u64,
}

impl<T> Numbered<T> {
    pub fn new(raw: T) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { raw, number: NEXT.fetch_add(1, Ordering::Relaxed) }
    }
}
