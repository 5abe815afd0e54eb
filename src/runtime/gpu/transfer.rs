//! Moving bytes between the host and a buffer, in order with the recorded work.

use std::ops::Range;

use parking_lot::MutexGuard;

use crate::runtime::device::scope::checked;
use crate::runtime::device::waiting::Signal;
use crate::runtime::memory::buffer::Contents;
use crate::runtime::memory::ledger::Memory;
use crate::runtime::memory::staging::{READBACK_BYTES, UPLOAD_BYTES};
use crate::runtime::submit::batch::Batch;
use crate::runtime::submit::command::Command;
use crate::runtime::{Binding, Buffer, Gpu};
use crate::{Cost, Error, Result};

impl Gpu {
    /// Records a write of `data` to the start of `buffer`. The rest of the last word is left undefined.
    pub(crate) fn upload(&self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        if self.overrides().is_dry() {
            return Ok(());
        }
        if let Some(executor) = &self.overrides().executor {
            executor.write(buffer.contents().number(), data);
            return Ok(());
        }
        if self.is_precompiling() {
            return self.outside_capture(|| self.upload(buffer, data));
        }
        if self.is_capturing() {
            return self.upload_in_capture(buffer, data);
        }
        for (index, piece) in data.chunks(UPLOAD_BYTES).enumerate() {
            let into = Binding {
                buffer: buffer.contents().clone(),
                offset: (index * UPLOAD_BYTES) as u64,
                size: (piece.len() as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT),
            };
            self.with_batch(|batch| batch.upload(piece, into))?;
        }
        Ok(())
    }

    /// Records that `buffer` is set to zero.
    pub(crate) fn clear(&self, buffer: &Buffer) -> Result<()> {
        if self.overrides().is_dry() {
            return Ok(());
        }
        if let Some(executor) = &self.overrides().executor {
            executor.clear(buffer.contents().number());
            return Ok(());
        }
        if self.is_precompiling() {
            return self.outside_capture(|| self.clear(buffer));
        }
        let seconds = self.capabilities().estimated_seconds(Cost::new(0.0, buffer.bytes() as f64));
        self.enqueue([(seconds, Command::Clear(buffer.contents().clone()))].into_iter())
    }

    /// Waits for the work recorded so far, and hands `range` of `buffer` to `receive`, piece by piece.
    ///
    /// Every piece but the first starts at a multiple of four bytes in the buffer.
    pub(crate) async fn download(
        &self,
        buffer: &Buffer,
        range: Range<u64>,
        mut receive: impl FnMut(&[u8]),
    ) -> Result<()> {
        if let Some(executor) = &self.overrides().executor {
            receive(&executor.read(buffer.contents().number(), range));
            return Ok(());
        }
        let context = self.context();
        context.watch.check()?;
        if self.is_capturing() {
            return Err(Error::invalid("reading a tensor", "a call within a capture", "a call after a replay"));
        }
        buffer.contents().check_computed()?;
        // All pieces are recorded at once, so that no later write can come between two of them.
        let (pieces, earlier, latest, verdicts) = {
            let mut batch = self.batch_for_reading(buffer);
            let with_readback = |from: Binding<_>| Ok((batch.staging.take_readback(from.size)?, from));
            let pieces = match pieces(buffer, &range, READBACK_BYTES).map(with_readback).collect::<Result<Vec<_>>>() {
                #[cfg(not(target_arch = "wasm32"))]
                Err(Error::OutOfMemory { .. }) => return self.download_in_turns(&mut batch, buffer, &range, receive),
                pieces => pieces?,
            };
            let earlier = batch.submissions;
            pieces.iter().try_for_each(|(readback, from)| self.record_download(&mut batch, from, readback))?;
            batch.flush()?;
            (pieces, earlier, batch.latest(), batch.verdicts.clone())
        };
        let maps = pieces.iter().map(|(readback, from)| self.map(readback, from)).collect::<Result<Vec<_>>>()?;
        verdicts.after(earlier).await?;
        buffer.contents().check()?;

        for ((readback, from), mapped) in pieces.into_iter().zip(maps) {
            if let Some((submission, _)) = &latest {
                context.watch.wait(submission.clone(), &mapped).await?;
            }
            self.hand_over(&readback, &from, &range, &mut receive)?;
            context.batch.lock().staging.give_back_readback(readback);
        }
        Ok(())
    }

    /// Reads through one small buffer, for lack of memory. It blocks and keeps `batch`, so that nothing is written between
    /// two pieces.
    #[cfg(not(target_arch = "wasm32"))]
    fn download_in_turns(
        &self,
        batch: &mut Batch,
        buffer: &Buffer,
        range: &Range<u64>,
        mut receive: impl FnMut(&[u8]),
    ) -> Result<()> {
        batch.release_idle();
        batch.finish()?;
        let readback = batch.staging.reserve_readback()?;
        for from in pieces(buffer, range, readback.size()) {
            self.record_download(batch, &from, &readback)?;
            batch.flush()?;
            buffer.contents().check()?;
            let mapped = self.map(&readback, &from)?;
            let (submission, _) = batch.latest().expect("there has just been one");
            pollster::block_on(self.context().watch.wait(submission, &mapped))?;
            self.hand_over(&readback, &from, range, &mut receive)?;
        }
        Ok(())
    }

    /// Locks the batch, once no other thread's operation on `buffer` is half recorded.
    fn batch_for_reading(&self, buffer: &Buffer) -> MutexGuard<'_, Batch> {
        let (context, contents) = (self.context(), buffer.contents());
        let mut batch = context.batch.lock();
        context.claim_ended.wait_while(&mut batch, |batch| batch.claims.iter().any(|claim| claim.writes(contents)));
        batch
    }

    fn record_download(&self, batch: &mut Batch, from: &Binding<Contents>, readback: &Memory) -> Result<()> {
        let seconds = self.capabilities().estimated_seconds(Cost::new(0.0, 2.0 * from.size as f64));
        batch.push(Command::Download { from: from.clone(), readback: readback.clone() }, seconds)
    }

    fn map(&self, readback: &Memory, from: &Binding<Contents>) -> Result<Signal> {
        let context = self.context();
        // The scope keeps a lost device's refusal from the error handler of a caller who owns the device.
        checked(&context.device, || context.watch.map(readback.clone(), wgpu::MapMode::Read, from.size))
            .map_err(|refusal| context.watch.lose(refusal.reason()))
    }

    /// Gives `receive` what the mapped `readback` has of `range`, and unmaps it.
    fn hand_over(
        &self,
        readback: &Memory,
        &Binding { offset, size, .. }: &Binding<Contents>,
        range: &Range<u64>,
        receive: &mut impl FnMut(&[u8]),
    ) -> Result<()> {
        let _reading = self.context().mapped_reads.read();
        let view = (readback.get_mapped_range(..size))
            .map_err(|error| self.context().watch.lose(format!("a result could not be read: {error}")))?;
        receive(&view[range.start.saturating_sub(offset) as usize..size.min(range.end - offset) as usize]);
        drop(view);
        readback.unmap();
        Ok(())
    }
}

/// The whole words that cover `range` of `buffer`, in pieces of up to `most_bytes`.
fn pieces(buffer: &Buffer, range: &Range<u64>, most_bytes: u64) -> impl Iterator<Item = Binding<Contents>> {
    let first = range.start - range.start % wgpu::COPY_BUFFER_ALIGNMENT;
    (first..range.end).step_by(most_bytes as usize).filter(|_| !range.is_empty()).map(move |offset| {
        let size = (range.end - offset).min(most_bytes).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        Binding { buffer: buffer.contents().clone(), offset, size }
    })
}
