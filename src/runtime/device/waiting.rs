//! Waiting for the device, and learning that it is lost.
//!
//! Natively wgpu runs a callback only when someone polls. One thread does so for every waiter, and sleeps while
//! there is none, so futures finish under any executor.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use futures_intrusive::sync::ManualResetEvent;
use parking_lot::{Condvar, Mutex};

use crate::{Error, Result};

/// A submission's place in the queue.
#[derive(Clone, Debug)]
#[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "a browser needs no polling"))]
pub(crate) struct Submission {
    pub serial: u64,
    /// Only a browser gives none.
    pub index: Option<wgpu::SubmissionIndex>,
}

/// Something that a wgpu callback will announce.
#[derive(Clone, Debug)]
pub(crate) struct Signal(Arc<ManualResetEvent>);

impl Signal {
    pub fn new() -> Self {
        Self(Arc::new(ManualResetEvent::new(false)))
    }

    pub fn raise(&self) {
        self.0.set();
    }

    pub fn is_raised(&self) -> bool {
        self.0.is_set()
    }

    pub async fn raised(&self) {
        self.0.wait().await;
    }
}

/// Who is waiting, and whether the device is still there.
#[derive(Debug, Default)]
pub(crate) struct Watch {
    loss: OnceLock<Error>,
    waiters: Mutex<Waiters>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Waiters {
    pending: Vec<(Submission, Signal)>,
    #[cfg(not(target_arch = "wasm32"))]
    closed: bool,
}

impl Watch {
    /// Fails once the device is lost.
    pub fn check(&self) -> Result<()> {
        self.loss.get().map_or(Ok(()), |loss| Err(loss.clone()))
    }

    /// Marks the device as lost and wakes every waiter. The first reason is the one kept.
    pub fn lose(&self, reason: impl Into<String>) -> Error {
        let error = self.loss.get_or_init(|| Error::DeviceLost { reason: reason.into() }).clone();
        let pending = std::mem::take(&mut self.waiters.lock().pending);
        pending.iter().for_each(|(_, signal)| signal.raise());
        error
    }

    /// Waits for `signal`, which is due when `submission` ends.
    pub async fn wait(&self, submission: Submission, signal: &Signal) -> Result<()> {
        {
            let mut waiters = self.waiters.lock();
            self.check()?;
            waiters.pending.retain(|(_, signal)| !signal.is_raised());
            waiters.pending.push((submission, signal.clone()));
        }
        self.changed.notify_one();
        signal.raised().await;
        self.check()
    }

    /// Maps the first `bytes` of `buffer`. The signal is raised when that is done, or the device is found lost.
    pub fn map<B>(self: &Arc<Self>, buffer: B, mode: wgpu::MapMode, bytes: u64) -> Signal
    where
        B: Deref<Target = wgpu::Buffer> + Clone + wgpu::WasmNotSend + 'static,
    {
        let mapped = Signal::new();
        let (watch, signal, alive) = (Arc::clone(self), mapped.clone(), buffer.clone());
        buffer.map_async(mode, ..bytes, move |outcome| {
            // The buffer was kept alive until now, so only the loss of the device can have failed the map.
            drop(alive);
            if outcome.is_err() {
                watch.lose("a buffer could not be mapped");
            }
            signal.raise();
        });
        mapped
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use polling::Poller;

#[cfg(not(target_arch = "wasm32"))]
mod polling {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::thread::{self, JoinHandle};
    use std::time::Duration;

    use super::*;

    /// Short enough that a loss or a closing device is noticed soon.
    const LONGEST_WAIT: Duration = Duration::from_millis(100);

    /// The thread that polls. Dropping it ends the thread.
    #[derive(Debug)]
    pub struct Poller {
        watch: Arc<Watch>,
        thread: Option<JoinHandle<()>>,
    }

    impl Poller {
        pub(in crate::runtime) fn start(device: wgpu::Device, watch: Arc<Watch>) -> Result<Self> {
            let shared = Arc::clone(&watch);
            let thread = thread::Builder::new().name("ridgepoint-poll".into()).spawn(move || serve(&device, &shared));
            let thread = thread.map_err(|error| Error::Device {
                action: "starting the polling thread".into(),
                reason: error.to_string(),
            })?;
            Ok(Self { watch, thread: Some(thread) })
        }
    }

    impl Drop for Poller {
        fn drop(&mut self) {
            self.watch.waiters.lock().closed = true;
            self.watch.changed.notify_one();
            // A waker may drop the last handle on the polling thread itself, which cannot join itself.
            if let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id()) {
                // The thread catches wgpu's panics, so there is no outcome to pass on.
                let _ = thread.join();
            }
        }
    }

    fn serve(device: &wgpu::Device, watch: &Watch) {
        while let Some((submission, signal)) = earliest_waiter(watch) {
            let wait = wgpu::PollType::Wait { submission_index: submission.index, timeout: Some(LONGEST_WAIT) };
            // wgpu panics here when the driver reports that it lost the device.
            match catch_unwind(AssertUnwindSafe(|| device.poll(wait))) {
                Ok(Err(wgpu::PollError::Timeout)) => {}
                // Another thread is running the callback, so do not spin while it does.
                Ok(Ok(_)) if !signal.is_raised() => thread::sleep(Duration::from_micros(200)),
                Ok(Ok(_)) => {}
                Ok(Err(error)) => drop(watch.lose(error.to_string())),
                Err(_) => drop(watch.lose("the driver failed while it was being waited for")),
            }
        }
    }

    /// Sleeps until someone waits. `None` means that the device is closing.
    fn earliest_waiter(watch: &Watch) -> Option<(Submission, Signal)> {
        let mut waiters = watch.waiters.lock();
        while !waiters.closed {
            waiters.pending.retain(|(_, signal)| !signal.is_raised());
            if let Some(earliest) = waiters.pending.iter().min_by_key(|(submission, _)| submission.serial) {
                return Some(earliest.clone());
            }
            watch.changed.wait(&mut waiters);
        }
        None
    }
}
