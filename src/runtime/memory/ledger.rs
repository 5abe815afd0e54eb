//! Counting the device memory that the crate keeps alive, from a buffer's creation until the driver can free it.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::runtime::device::numbered::Numbered;
use crate::runtime::device::scope::create_buffer;
use crate::{Error, Result};

/// One device's count, and its limit.
#[derive(Debug)]
pub(crate) struct Ledger {
    device: wgpu::Device,
    limit: u64,
    destroys_buffers: bool,
    balance: Arc<Mutex<Balance>>,
}

#[derive(Debug, Default)]
struct Balance {
    bytes: u64,
    /// For each unfinished submission in order, its serial number and the dropped bytes that it may still use.
    unfinished: VecDeque<(u64, u64)>,
}

/// How a buffer stands to the limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Charge {
    /// It counts, and is refused if it would pass the limit.
    Limited,
    /// It counts, and is never refused. This is for a browser's transfers, which cannot wait for room.
    Overdrawn,
    /// It is one of the few small buffers without which no work could be submitted or read.
    Reserve,
}

impl Ledger {
    pub fn new(device: wgpu::Device, limit: u64, destroys_buffers: bool) -> Arc<Self> {
        Arc::new(Self { device, limit, destroys_buffers, balance: Arc::default() })
    }

    pub fn create(self: &Arc<Self>, size: u64, usage: wgpu::BufferUsages, charge: Charge) -> Result<Memory> {
        let charged = if charge == Charge::Reserve { 0 } else { size };
        let mut balance = self.balance.lock();
        let in_use = balance.bytes;
        if charge == Charge::Limited && in_use + size > self.limit {
            return Err(Error::OutOfMemory { requested: size, in_use });
        }
        balance.bytes += charged;
        drop(balance);
        let created = create_buffer(&self.device, size, usage, in_use);
        let raw = created.inspect_err(|_| self.balance.lock().bytes -= charged)?;
        Ok(Memory::new(raw, Some(Arc::clone(self)), charged))
    }

    pub fn bytes(&self) -> u64 {
        self.balance.lock().bytes
    }

    /// The bytes that must be freed before `size` more are within the limit.
    pub fn shortfall(&self, size: u64) -> u64 {
        (self.bytes() + size).saturating_sub(self.limit)
    }

    /// Keeps counting the buffers that are dropped from now on, until the function that it returns says that
    /// submission `serial` has ended.
    pub fn note_submitted(&self, serial: u64) -> impl FnOnce() + Send + use<> {
        // A browser cannot wait for that, and itself frees a destroyed buffer as soon as it can.
        if !self.destroys_buffers {
            self.balance.lock().unfinished.push_back((serial, 0));
        }
        let balance = Arc::clone(&self.balance);
        move || {
            let mut balance = balance.lock();
            while let Some(&(_, dropped)) = balance.unfinished.front().filter(|earliest| earliest.0 <= serial) {
                balance.unfinished.pop_front();
                balance.bytes -= dropped;
            }
        }
    }
}

/// A buffer of the device. Whatever will use it holds a clone, so it counts for as long as anything does.
#[derive(Clone, Debug)]
pub(crate) struct Memory(Arc<Allocation>);

#[derive(Debug)]
struct Allocation {
    buffer: Numbered<wgpu::Buffer>,
    /// `None` for a buffer that the caller made.
    ledger: Option<Arc<Ledger>>,
    charged_bytes: u64,
    /// Set once the caller may hold the buffer.
    is_lent: AtomicBool,
}

impl Memory {
    fn new(raw: wgpu::Buffer, ledger: Option<Arc<Ledger>>, charged_bytes: u64) -> Self {
        Self(Arc::new(Allocation { buffer: Numbered::new(raw), ledger, charged_bytes, is_lent: false.into() }))
    }

    pub fn of_the_caller(raw: wgpu::Buffer) -> Self {
        Self::new(raw, None, 0)
    }

    pub fn number(&self) -> u64 {
        self.0.buffer.number
    }

    /// Whether this crate made it.
    pub fn is_own(&self) -> bool {
        self.0.ledger.is_some()
    }

    pub fn is_reserve(&self) -> bool {
        self.is_own() && self.0.charged_bytes == 0
    }

    /// From here on it is neither reused nor destroyed.
    pub fn lend(&self) {
        self.0.is_lent.store(true, Ordering::Relaxed);
    }

    pub fn is_lent(&self) -> bool {
        self.0.is_lent.load(Ordering::Relaxed)
    }
}

impl Deref for Memory {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.0.buffer.raw
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(ledger) = &self.ledger else { return };
        if ledger.destroys_buffers && !*self.is_lent.get_mut() {
            self.buffer.raw.destroy();
        }
        let mut balance = ledger.balance.lock();
        match balance.unfinished.back_mut() {
            Some((_, dropped)) => *dropped += self.charged_bytes,
            None => balance.bytes -= self.charged_bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::device::scope::checked;

    const USAGE: wgpu::BufferUsages = wgpu::BufferUsages::COPY_DST;

    #[test]
    fn a_dropped_buffer_counts_until_the_work_before_it_has_ended() {
        let (device, _queue) = wgpu::Device::noop(&Default::default());
        let ledger = Ledger::new(device, 1024, false);
        let memory = ledger.create(1024, USAGE, Charge::Limited).unwrap();
        let [end_first, end_second] = [1, 2].map(|serial| ledger.note_submitted(serial));
        drop(memory);
        end_first();
        let refusal = ledger.create(4, USAGE, Charge::Limited).unwrap_err();
        assert_eq!(refusal, Error::OutOfMemory { requested: 4, in_use: 1024 });
        end_second();
        assert_eq!(ledger.bytes(), 0);
    }

    #[test]
    fn for_a_browser_the_last_holder_destroys_a_buffer_unless_it_was_lent() {
        let (device, queue) = wgpu::Device::noop(&Default::default());
        let ledger = Ledger::new(device.clone(), u64::MAX, true);
        let is_alive = |raw: &wgpu::Buffer| checked(&device, || queue.write_buffer(raw, 0, &[0; 4])).is_ok();
        let [own, lent] = [(); 2].map(|()| ledger.create(4, USAGE, Charge::Limited).unwrap());
        let (raws, recorded) = ([&own, &lent].map(|memory| wgpu::Buffer::clone(memory)), own.clone());
        lent.lend();
        drop((own, lent));
        assert_eq!(raws.each_ref().map(is_alive), [true, true]);
        drop(recorded);
        assert_eq!(raws.each_ref().map(is_alive), [false, true]);
    }
}
