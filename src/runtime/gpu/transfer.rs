//! Moving bytes between the host and a buffer, in order with the recorded work.

use std::ops::Range;

use crate::runtime::device::scope::checked;
use crate::runtime::memory::staging::{READBACK_BYTES, UPLOAD_BYTES};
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
        let first = range.start - range.start % wgpu::COPY_BUFFER_ALIGNMENT;
        let offsets = (first..range.end).step_by(READBACK_BYTES as usize).filter(|_| !range.is_empty());
        let mut pieces = Vec::new();
        for offset in offsets {
            let size = (range.end - offset).min(READBACK_BYTES).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
            let readback = self.with_memory(|| context.batch.lock().staging.take_readback(&context.device, size))?;
            pieces.push((Binding { buffer: buffer.contents().clone(), offset, size }, readback));
        }
        // All pieces are recorded at once, so that no later write can come between two of them.
        let (earlier, latest, verdicts) = {
            let mut batch = context.batch.lock();
            let earlier = batch.submissions;
            for (from, readback) in &pieces {
                let seconds = self.capabilities().estimated_seconds(Cost::new(0.0, 2.0 * from.size as f64));
                batch.push(Command::Download { from: from.clone(), readback: readback.clone() }, seconds)?;
            }
            batch.flush()?;
            (earlier, batch.latest(), batch.verdicts.clone())
        };
        // The scope keeps a lost device's refusal from the error handler of a caller who owns the device.
        let map = |(from, readback): &(Binding<_>, _)| context.watch.map(readback, wgpu::MapMode::Read, from.size);
        let maps = checked(&context.device, || pieces.iter().map(map).collect::<Vec<_>>());
        let maps = maps.map_err(|refusal| context.watch.lose(refusal.reason()))?;
        verdicts.after(earlier).await?;
        buffer.contents().check()?;

        for ((Binding { offset, size, .. }, readback), mapped) in pieces.into_iter().zip(maps) {
            if let Some((submission, _)) = &latest {
                context.watch.wait(submission.clone(), &mapped).await?;
            }
            let view = (readback.get_mapped_range(..size))
                .map_err(|error| context.watch.lose(format!("a result could not be read: {error}")))?;
            receive(&view[range.start.saturating_sub(offset) as usize..size.min(range.end - offset) as usize]);
            drop(view);
            readback.unmap();
            context.batch.lock().staging.give_back_readback(readback);
        }
        Ok(())
    }
}
