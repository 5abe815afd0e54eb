//! Reusing device buffers, since creating one costs far more than a dispatch.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::ledger::{Charge, Ledger, Memory};
use crate::Result;

/// A bound on the search for a buffer to reuse.
const MAX_IDLE_BUFFERS: usize = 1024;

/// Something that keeps buffers alive, and so must hear when the pool frees one.
pub(crate) trait Holder: std::fmt::Debug + wgpu::WasmNotSendSync {
    /// It must not wait for anything, since the pool is locked.
    fn let_go(&self);
}

#[derive(Debug)]
pub(crate) struct Pool {
    max_idle_bytes: u64,
    pub ledger: Arc<Ledger>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Sizes and buffers, the longest idle first.
    idle: VecDeque<(u64, Memory)>,
    /// Whether a buffer has left the pool for good since [`Pool::take_has_freed`].
    has_freed: bool,
    holder: Option<Arc<dyn Holder>>,
    usage: Usage,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub live_bytes: u64,
    pub peak_bytes: u64,
    pub idle_bytes: u64,
    pub created: u64,
    pub reused: u64,
}

impl Pool {
    pub fn new(max_idle_bytes: u64, ledger: Arc<Ledger>) -> Self {
        Self { max_idle_bytes, ledger, state: Mutex::default() }
    }

    pub fn tell_on_free(&self, holder: Arc<dyn Holder>) {
        self.state.lock().holder = Some(holder);
    }

    /// A buffer of exactly `size` bytes, with whatever its last user left in it.
    pub fn take(&self, size: u64) -> Result<Memory> {
        let mut state = self.state.lock();
        let idle = state.idle.iter().rposition(|idle| idle.0 == size).and_then(|index| state.idle.remove(index));
        let buffer = if let Some((_, buffer)) = idle {
            state.usage.idle_bytes -= size;
            state.usage.reused += 1;
            buffer
        } else {
            state.evict(self.ledger.shortfall(size));
            let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
            let buffer = self.ledger.create(size, usage, Charge::Limited)?;
            state.usage.created += 1;
            buffer
        };
        state.usage.live_bytes += size;
        state.usage.peak_bytes = state.usage.peak_bytes.max(state.usage.live_bytes);
        Ok(buffer)
    }

    /// A buffer that is for no tensor, and will not come back. Idle ones make way for it.
    pub fn create_other(&self, size: u64, usage: wgpu::BufferUsages, charge: Charge) -> Result<Memory> {
        if charge != Charge::Reserve {
            self.state.lock().evict(self.ledger.shortfall(size));
        }
        self.ledger.create(size, usage, charge)
    }

    pub fn give_back(&self, buffer: Memory) {
        let size = buffer.size();
        let mut state = self.state.lock();
        state.usage.live_bytes -= size;
        if !buffer.is_lent() && size <= self.max_idle_bytes {
            state.usage.idle_bytes += size;
            state.idle.push_back((size, buffer));
            state.shrink_to(self.max_idle_bytes);
        } else {
            state.note_freed();
        }
    }

    pub fn take_has_freed(&self) -> bool {
        std::mem::take(&mut self.state.lock().has_freed)
    }

    pub fn release_idle(&self) {
        self.state.lock().shrink_to(0);
    }

    pub fn usage(&self) -> Usage {
        self.state.lock().usage
    }

    pub fn reset_peak(&self) {
        let usage = &mut self.state.lock().usage;
        usage.peak_bytes = usage.live_bytes;
    }
}

impl State {
    fn evict(&mut self, bytes: u64) {
        self.shrink_to(self.usage.idle_bytes.saturating_sub(bytes));
    }

    fn shrink_to(&mut self, idle_bytes: u64) {
        while self.usage.idle_bytes > idle_bytes || self.idle.len() > MAX_IDLE_BUFFERS {
            let Some((size, _)) = self.idle.pop_front() else { break };
            self.usage.idle_bytes -= size;
            self.note_freed();
        }
    }

    /// The next flush prunes again, for work that is still recorded and for a submission that has the lock now.
    fn note_freed(&mut self) {
        self.has_freed = true;
        self.holder.iter().for_each(|holder| holder.let_go());
    }
}

/// Rounds a request up to one of eight sizes in each doubling, so that near sizes share buffers and at most an
/// eighth is wasted.
pub(crate) fn size_class(bytes: u64) -> u64 {
    let step = (bytes.next_power_of_two() / 16).max(256);
    bytes.max(1).next_multiple_of(step)
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn size_classes_waste_at_most_an_eighth() {
        assert_eq!([0, 1, 256, 257, 1 << 20].map(size_class), [256, 256, 256, 512, 1 << 20]);
        for bytes in (4096..1 << 30).step_by(999_983) {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes)));
        }
    }
}
