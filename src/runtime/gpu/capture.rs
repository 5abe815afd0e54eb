//! Diverting one thread's operations from the batch, to keep them as a [`Sequence`].

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;

use crate::runtime::memory::fate::Fate;
use crate::runtime::replay::captured::Captured;
use crate::runtime::submit::command::Command;
use crate::runtime::{Binding, Buffer, Gpu, Sequence};
use crate::{Error, Result};

thread_local! {
    /// Tensors bring their own handles on the device, so a capture belongs to the thread and not to a handle.
    static OPEN: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

struct Capture {
    gpu: Gpu,
    captured: Captured,
}

/// Puts back the capture that was open before, even if the work panics.
struct Swap(Option<Capture>);

impl Swap {
    fn to(capture: Option<Capture>) -> Self {
        Self(OPEN.replace(capture))
    }
}

impl Drop for Swap {
    fn drop(&mut self) {
        OPEN.set(self.0.take());
    }
}

/// Discards a capture unless it became a sequence, even if the work panics.
pub(super) struct Discard(Option<Fate>);

impl Drop for Discard {
    fn drop(&mut self) {
        self.0.iter().for_each(Fate::discard);
    }
}

impl Gpu {
    /// Plans and compiles the operations that `work` calls on this thread and device, and keeps them as a
    /// [`Sequence`] instead of running them. It also returns what `work` does: usually the tensors that each replay
    /// fills, which hold zeros until the first.
    ///
    /// Shapes, scalars and uploaded values are fixed here. To feed a replay, write to a tensor that was made
    /// beforehand. Reading a tensor within `work` is an error. A capture that fails leaves things as
    /// [`precompile`](Self::precompile) does.
    ///
    /// ```
    /// # use ridgepoint::{Gpu, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let x = Tensor::from_slice(&gpu, &[2], &[1.0f32, 2.0])?;
    /// let (sequence, square) = gpu.capture(|| x.mul(&x))?;
    ///
    /// x.copy_from(&Tensor::from_slice(&gpu, &[2], &[3.0f32, 4.0])?)?;
    /// let mut encoder = gpu.wgpu_device().create_command_encoder(&Default::default());
    /// sequence.replay(&mut encoder)?;
    /// gpu.wgpu_queue().submit([encoder.finish()]);
    /// assert_eq!(square.to_vec::<f32>()?, [9.0, 16.0]);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn capture<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(Sequence, T)> {
        let (captured, value, mut discard) = self.divert("capture", Captured::new(true), work)?;
        let sequence = Sequence::new(self, captured)?;
        discard.0 = None;
        Ok((sequence, value))
    }

    pub(super) fn divert<T>(
        &self,
        operation: &'static str,
        captured: Captured,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(Captured, T, Discard)> {
        if OPEN.with_borrow(Option::is_some) {
            return Err(Error::invalid(operation, "a call within a capture", "one capture at a time on a thread"));
        }
        let discard = Discard(Some(captured.fate.clone()));
        let _open = Swap::to(Some(Capture { gpu: self.clone(), captured }));
        let value = work()?;
        Ok((OPEN.take().expect("nothing else closes a capture").captured, value, discard))
    }

    /// Calls `change` on this thread's capture of this device, if there is one.
    pub(crate) fn in_capture<T>(&self, change: impl FnOnce(&mut Captured) -> T) -> Option<T> {
        OPEN.with_borrow_mut(|open| {
            open.as_mut().filter(|capture| capture.gpu.is(self)).map(|capture| change(&mut capture.captured))
        })
    }

    pub(crate) fn is_capturing(&self) -> bool {
        !self.overrides().is_dry() && self.in_capture(|_| ()).is_some()
    }

    /// That of this thread's capture of this device, if there is one.
    pub(crate) fn capture_fate(&self) -> Option<Fate> {
        self.in_capture(|capture| capture.fate.clone())
    }

    /// Runs `work` for real, even within a capture.
    pub(crate) fn outside_capture<T>(&self, work: impl FnOnce() -> T) -> T {
        let _closed = Swap::to(None);
        work()
    }

    /// The async form of `outside_capture`.
    pub(crate) async fn outside_capture_async<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| self.outside_capture(|| work.as_mut().poll(context))).await
    }

    /// Fails if one of `buffers` was never computed. A capture keeps them from the pool.
    pub(super) fn prepare_to_use(&self, buffers: &[Buffer]) -> Result<()> {
        buffers.iter().try_for_each(|buffer| buffer.contents().check_computed())?;
        self.in_capture(|capture| buffers.iter().for_each(|buffer| capture.hold(buffer)));
        Ok(())
    }

    /// A buffer of the capture's own whose tensors are all dropped, or else a new one. Its memory has `size` bytes.
    pub(super) fn allocate_in_capture(&self, bytes: u64, size: u64) -> Result<Buffer> {
        if let Some(buffer) = self.in_capture(|capture| capture.reuse(bytes, size)).flatten() {
            return Ok(buffer);
        }
        let buffer = self.outside_capture(|| self.allocate(bytes))?;
        if !self.is_precompiling() {
            // A read before the first replay must not show what the buffer's last user left.
            self.outside_capture(|| self.clear(&buffer))?;
        }
        Ok(self.in_capture(|capture| capture.own(&buffer)).unwrap_or(buffer))
    }

    /// Uploads `data` once to a buffer of its own, from which each replay copies it.
    pub(super) fn upload_in_capture(&self, buffer: &Buffer, data: &[u8]) -> Result<()> {
        let size = (data.len() as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        let constant = self.outside_capture(|| self.allocate(size))?;
        self.outside_capture(|| self.upload(&constant, data))?;
        self.in_capture(|capture| [&constant, buffer].map(|buffer| capture.hold(buffer)));
        let staged = constant.contents().memory().clone();
        let into = Binding { buffer: buffer.contents().clone(), offset: 0, size };
        self.enqueue([(0.0, Command::Upload { staged, offset: 0, into })].into_iter())
    }
}
