//! The mappable buffers through which data enters and leaves the device.
//!
//! `Queue::write_buffer` is not used: it would overtake recorded work, and a failure of its own staging loses the
//! device.

use std::sync::Arc;

use wgpu::BufferUsages;

use super::ledger::{Charge, Memory};
use super::pool::Pool;
use crate::Result;
use crate::runtime::device::waiting::{Signal, Watch};

/// The most bytes that one staged write takes.
pub const UPLOAD_BYTES: usize = BUFFER_BYTES - PARAMS_BYTES;

/// The room that uploads leave in each buffer for their batch's parameters, so that a lack of memory never keeps
/// recorded work from being submitted.
pub(crate) const PARAMS_BYTES: usize = 256 << 10;

const BUFFER_BYTES: usize = (1 << 20) + PARAMS_BYTES;

/// The largest buffer for reading back.
pub const READBACK_BYTES: u64 = 16 << 20;

/// How many idle readback buffers are kept.
const IDLE_READBACKS: usize = 8;

/// The buffer through which a read passes when the memory limit leaves no room for another.
#[cfg(not(target_arch = "wasm32"))]
const RESERVE_READBACK_BYTES: u64 = 1 << 20;

const FOR_UPLOADS: BufferUsages = BufferUsages::MAP_WRITE.union(BufferUsages::COPY_SRC);
const FOR_READBACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

#[derive(Debug)]
pub(crate) struct Staging {
    pool: Arc<Pool>,
    /// Mapped buffers that hold the open batch's uploads. Only the last has room.
    filling: Vec<Memory>,
    filled_bytes: u64,
    /// Submitted buffers, each with the signal that it is mapped again.
    returning: Vec<(Memory, Signal)>,
    readbacks: Vec<Memory>,
    pub created: u64,
}

impl Staging {
    /// From here on there is always a buffer for uploads, at worst one to wait for.
    pub fn new(pool: Arc<Pool>) -> Result<Self> {
        let filling = vec![pool.create_other(BUFFER_BYTES as u64, FOR_UPLOADS, Charge::Reserve)?];
        Ok(Self { pool, filling, filled_bytes: 0, returning: Vec::new(), readbacks: Vec::new(), created: 1 })
    }

    /// Makes sure that an upload of `bytes` fits the open buffer, with the parameters' room to spare.
    pub fn make_room(&mut self, bytes: usize) -> Result<()> {
        if !self.filling.is_empty() && self.filled_bytes + bytes as u64 <= UPLOAD_BYTES as u64 {
            return Ok(());
        }
        let buffer = match self.returning.iter().position(|(_, mapped)| mapped.is_raised()) {
            Some(index) => self.returning.swap_remove(index).0,
            None => self.create(BUFFER_BYTES as u64, FOR_UPLOADS)?,
        };
        self.filling.push(buffer);
        self.filled_bytes = 0;
        Ok(())
    }

    /// The signal that a submitted buffer can be filled again.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn next_return(&self) -> Option<Signal> {
        self.returning.first().map(|(_, mapped)| mapped.clone())
    }

    /// Stages `data`, for which [room was made](Self::make_room), and returns the buffer and offset to copy it from.
    pub fn write(&mut self, watch: &Watch, data: &[u8]) -> Result<(Memory, u64)> {
        let padded = data.len().next_multiple_of(wgpu::MAP_ALIGNMENT as usize) as u64;
        let buffer = self.filling.last().expect("room was made").clone();
        let offset = self.filled_bytes;
        let mut view = (buffer.get_mapped_range_mut(offset..offset + padded))
            .map_err(|error| watch.lose(format!("an upload buffer could not be written: {error}")))?;
        view.slice(..data.len()).copy_from_slice(data);
        self.filled_bytes += padded;
        Ok((buffer, offset))
    }

    /// The memory that the open batch's uploads hold.
    pub fn open_bytes(&self) -> usize {
        self.filling.len() * BUFFER_BYTES
    }

    /// Hands the open batch's uploads to the device.
    pub fn seal(&self) {
        self.filling.iter().for_each(|buffer| buffer.unmap());
    }

    /// Asks for the sealed buffers back, once their submission has ended.
    pub fn recall(&mut self, watch: &Arc<Watch>) {
        for buffer in self.filling.drain(..) {
            let mapped = watch.map(buffer.clone(), wgpu::MapMode::Write, buffer.size());
            self.returning.push((buffer, mapped));
        }
    }

    pub fn take_readback(&mut self, bytes: u64) -> Result<Memory> {
        let size = bytes.next_power_of_two().max(4096);
        match self.readbacks.iter().position(|buffer| buffer.size() == size) {
            Some(index) => Ok(self.readbacks.remove(index)),
            None => self.create(size, FOR_READBACK),
        }
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn reserve_readback(&self) -> Result<Memory> {
        self.pool.create_other(RESERVE_READBACK_BYTES, FOR_READBACK, Charge::Reserve)
    }

    pub fn give_back_readback(&mut self, buffer: Memory) {
        if self.readbacks.len() == IDLE_READBACKS {
            self.readbacks.remove(0);
        }
        self.readbacks.push(buffer);
    }

    pub fn release_idle(&mut self) {
        self.readbacks.clear();
        self.returning.retain(|(buffer, _)| buffer.is_reserve());
    }

    /// The memory in all staging buffers but those being read.
    pub fn bytes(&self) -> u64 {
        let uploads = (self.filling.len() + self.returning.len()) * BUFFER_BYTES;
        uploads as u64 + self.readbacks.iter().map(|buffer| buffer.size()).sum::<u64>()
    }

    fn create(&mut self, size: u64, usage: BufferUsages) -> Result<Memory> {
        let charge = if cfg!(target_arch = "wasm32") { Charge::Overdrawn } else { Charge::Limited };
        let buffer = self.pool.create_other(size, usage, charge)?;
        self.created += 1;
        Ok(buffer)
    }
}
