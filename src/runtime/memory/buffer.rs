//! A handle on device memory.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::runtime::memory::pool::{Memory, Pool};
use crate::{Error, Result};

/// A buffer's contents as recorded work sees them: the memory, and whether the work that wrote it failed.
///
/// Holding one does not keep the memory from the pool. That is safe because work runs in the order recorded, and it
/// is what keeps memory flat while a long batch builds up.
#[derive(Clone, Debug)]
pub(crate) struct Contents(Arc<Written>);

#[derive(Debug)]
struct Written {
    memory: Memory,
    is_pooled: bool,
    fault: OnceLock<Error>,
}

impl Contents {
    pub fn raw(&self) -> &wgpu::Buffer {
        &self.0.memory.raw
    }

    pub fn number(&self) -> u64 {
        self.0.memory.number
    }

    pub fn is_pooled(&self) -> bool {
        self.0.is_pooled
    }

    /// Fails if work that should have written here did not run.
    pub fn check(&self) -> Result<()> {
        self.0.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    pub fn spoil(&self, cause: &Error) {
        self.0.fault.get_or_init(|| cause.clone());
    }
}

/// Device memory that goes back to the pool when the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Buffer(Arc<Lease>);

#[derive(Debug)]
struct Lease {
    contents: Contents,
    bytes: u64,
    pool: Option<Arc<Pool>>,
    /// Set once the caller may hold the memory.
    lent: AtomicBool,
}

impl Buffer {
    pub(crate) fn new(memory: Memory, bytes: u64, pool: Option<Arc<Pool>>) -> Self {
        let contents = Contents(Arc::new(Written { memory, is_pooled: pool.is_some(), fault: OnceLock::new() }));
        Self(Arc::new(Lease { contents, bytes, pool, lent: AtomicBool::new(false) }))
    }

    /// A buffer that the pool neither made nor will reuse.
    pub(crate) fn unpooled(raw: wgpu::Buffer) -> Self {
        let bytes = raw.size();
        Self::new(Memory::new(raw), bytes, None)
    }

    /// The size asked for. The memory behind it reaches to the next multiple of 16, or of 4 if it is the caller's.
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    pub fn is(&self, other: &Self) -> bool {
        self.contents().raw() == other.contents().raw()
    }

    /// The memory for the caller to hold, unless the work that wrote it failed. The pool never reuses it.
    pub(crate) fn lend(&self) -> Result<&wgpu::Buffer> {
        self.0.lent.store(true, Ordering::Relaxed);
        self.contents().check().map(|()| self.contents().raw())
    }

    /// Whether nothing but this handle can reach the memory.
    pub(crate) fn is_alone(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && !self.0.lent.load(Ordering::Relaxed)
    }

    /// Whether the memory goes on from byte `end` to a whole 16 bytes, as all but a caller's does.
    pub(crate) fn is_padded_after(&self, end: u64) -> bool {
        self.0.pool.is_some() || end.max(1).next_multiple_of(16) <= self.0.bytes
    }

    /// Whether a download can read it. A caller's buffer may lack that usage.
    pub(crate) fn is_copy_source(&self) -> bool {
        self.contents().raw().usage().contains(wgpu::BufferUsages::COPY_SRC)
    }

    pub(crate) fn contents(&self) -> &Contents {
        &self.0.contents
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.give_back(self.contents.0.memory.clone(), !*self.lent.get_mut());
        }
    }
}
