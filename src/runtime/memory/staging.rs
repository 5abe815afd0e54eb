//! The mappable buffers through which data enters and leaves the device.
//!
//! `Queue::write_buffer` is not used: it would overtake recorded work, and a failure of its own staging loses the
//! device.

use std::sync::Arc;

use crate::Result;
use crate::runtime::device::scope::create_buffer;
use crate::runtime::device::waiting::{Signal, Watch};

/// The most bytes that one call to [`Staging::write`] takes.
pub const UPLOAD_BYTES: usize = BUFFER_BYTES - PARAMS_BYTES;

/// The room that uploads leave in each buffer for their batch's parameters, so that a lack of memory never keeps
/// recorded work from being submitted.
pub(crate) const PARAMS_BYTES: usize = 256 << 10;

const BUFFER_BYTES: usize = (1 << 20) + PARAMS_BYTES;

/// The largest buffer for reading back.
pub const READBACK_BYTES: u64 = 16 << 20;

/// How many idle readback buffers are kept.
const IDLE_READBACKS: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Staging {
    /// Mapped buffers that hold the open batch's uploads. Only the last has room.
    filling: Vec<wgpu::Buffer>,
    filled_bytes: u64,
    /// Submitted buffers, each with the signal that it is mapped again.
    returning: Vec<(wgpu::Buffer, Signal)>,
    readbacks: Vec<wgpu::Buffer>,
    pub created: u64,
}

impl Staging {
    /// Makes sure that an upload of `bytes` fits the open buffer, with the parameters' room to spare.
    pub fn make_room(&mut self, device: &wgpu::Device, bytes: usize) -> Result<()> {
        if !self.filling.is_empty() && self.filled_bytes + bytes as u64 <= UPLOAD_BYTES as u64 {
            return Ok(());
        }
        let buffer = match self.returning.iter().position(|(_, mapped)| mapped.is_raised()) {
            Some(index) => self.returning.swap_remove(index).0,
            None => {
                self.create(device, BUFFER_BYTES as u64, wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC)?
            }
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
    pub fn write(&mut self, watch: &Watch, data: &[u8]) -> Result<(wgpu::Buffer, u64)> {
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
        self.filling.iter().for_each(wgpu::Buffer::unmap);
    }

    /// Asks for the sealed buffers back, once their submission has ended.
    pub fn recall(&mut self, watch: &Arc<Watch>) {
        for buffer in self.filling.drain(..) {
            let mapped = watch.map(&buffer, wgpu::MapMode::Write, buffer.size());
            self.returning.push((buffer, mapped));
        }
    }

    pub fn take_readback(&mut self, device: &wgpu::Device, bytes: u64) -> Result<wgpu::Buffer> {
        let size = bytes.next_power_of_two().max(4096);
        match self.readbacks.iter().position(|buffer| buffer.size() == size) {
            Some(index) => Ok(self.readbacks.remove(index)),
            None => self.create(device, size, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST),
        }
    }

    pub fn give_back_readback(&mut self, buffer: wgpu::Buffer) {
        if self.readbacks.len() == IDLE_READBACKS {
            self.readbacks.remove(0);
        }
        self.readbacks.push(buffer);
    }

    pub fn release_idle(&mut self) {
        self.readbacks.clear();
        // One stays, so that a batch can still be submitted when memory has run out.
        self.returning.truncate(1);
    }

    /// The memory in all staging buffers but those being read.
    pub fn bytes(&self) -> u64 {
        let uploads = (self.filling.len() + self.returning.len()) * BUFFER_BYTES;
        uploads as u64 + self.readbacks.iter().map(wgpu::Buffer::size).sum::<u64>()
    }

    fn create(&mut self, device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let buffer = create_buffer(device, size, usage, self.bytes())?;
        self.created += 1;
        Ok(buffer)
    }
}
