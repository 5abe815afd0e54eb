//! The counts of a device's memory and work.

use crate::getters::with_getters;
use crate::runtime::Gpu;

with_getters! {
    /// What a [`Gpu`] holds and has done.
    #[derive(Clone, Debug, PartialEq)]
    Statistics {
        /// The bytes behind tensors that still exist.
        live_bytes: u64;
        /// The most that `live_bytes` has been since [`Gpu::reset_peak`], scratch memory included.
        peak_bytes: u64;
        /// The bytes of dropped tensors' buffers that wait for reuse.
        pooled_bytes: u64;
        /// The bytes of the buffers through which uploads and reads pass.
        staging_bytes: u64;
        /// The bytes that [`memory_limit`](crate::GpuBuilder::memory_limit) bounds: those above but for a small reserve,
        /// and those of dropped buffers that recorded or unfinished work still uses.
        held_bytes: u64;
        /// How many buffers were created for tensors and scratch memory.
        buffers_created: u64;
        /// How many times the pool had a buffer ready instead.
        buffers_reused: u64;
        /// How many staging buffers were created.
        staging_buffers_created: u64;
        /// How many pipelines were compiled.
        pipelines: u64;
        /// How many dispatches were recorded.
        dispatches: u64;
        /// How many batches were submitted.
        submissions: u64;
        /// How many of those are not yet known to have ended.
        submissions_in_flight: u64;
    }
}

impl Gpu {
    /// The memory held and the work done so far.
    pub fn statistics(&self) -> Statistics {
        let pool = self.context().pool.usage();
        let batch = self.context().batch.lock();
        Statistics {
            live_bytes: pool.live_bytes,
            peak_bytes: pool.peak_bytes,
            pooled_bytes: pool.idle_bytes,
            staging_bytes: batch.staging.bytes(),
            held_bytes: self.context().pool.ledger.bytes(),
            buffers_created: pool.created,
            buffers_reused: pool.reused,
            staging_buffers_created: batch.staging.created,
            pipelines: self.context().pipelines.count() as u64,
            dispatches: batch.dispatches,
            submissions: batch.submissions,
            submissions_in_flight: batch.in_flight() as u64,
        }
    }

    /// Starts [`Statistics::peak_bytes`] again from what is live now.
    pub fn reset_peak(&self) {
        self.context().pool.reset_peak();
    }
}
