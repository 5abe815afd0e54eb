//! Taking memory within the limit, and giving it back.

use std::sync::Arc;

use super::{Context, Gpu};
use crate::runtime::Buffer;
use crate::runtime::memory::pool::size_class;
use crate::{Error, Result};

impl Gpu {
    /// Gives the pool's idle buffers back to the driver.
    pub fn release_unused(&self) {
        self.context.pool.release_idle();
        self.context.batch.lock().release_idle();
    }

    /// A buffer of `bytes` with undefined contents.
    #[doc(hidden)]
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        let Context { pool, watch, .. } = &*self.context;
        watch.check()?;
        let largest = self.capabilities().max_buffer_bytes / 16 * 16;
        if bytes > largest {
            let (what, limit) = ("a tensor".to_owned(), "the device's largest buffer (max_buffer_size) in bytes");
            return Err(Error::LimitExceeded { what, requested: bytes.into(), limit, permitted: largest });
        }
        let is_placeholder = self.overrides.is_dry() || self.overrides.executor.is_some();
        let size = if is_placeholder { size_class(0) } else { size_class(bytes).min(largest) };
        if self.is_capturing() {
            return self.allocate_in_capture(bytes, size);
        }
        let buffer = Buffer::pooled(self.with_memory(|| pool.take(size))?, bytes, Arc::clone(pool));
        if let Some(executor) = self.overrides.executor.as_ref().filter(|_| !self.overrides.is_dry()) {
            executor.allocate(buffer.contents().number(), bytes);
        }
        if self.overrides.poison && !self.overrides.is_dry() {
            self.upload(&buffer, &vec![0xff; bytes as usize])?;
        }
        Ok(buffer)
    }

    /// Runs `allocate`. If that fails it tries again once the work that holds dropped buffers has ended, and then once
    /// more with all idle memory given back.
    pub(super) fn with_memory<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        allocate().or_else(|_| {
            // With the batch locked, no other thread's work can tie that memory up again.
            let mut batch = self.context.batch.lock();
            #[cfg(not(target_arch = "wasm32"))]
            batch.finish()?;
            #[cfg(target_arch = "wasm32")]
            batch.flush()?;
            allocate().or_else(|_| {
                self.context.pool.release_idle();
                batch.release_idle();
                // An empty submission lets wgpu free what was just dropped.
                batch.flush()?;
                allocate()
            })
        })
    }
}
