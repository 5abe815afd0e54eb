//! The handle on an open device. Every method of [`Gpu`] is in this folder, and no other part of the runtime knows it.

pub(super) mod borrow;
pub(super) mod builder;
mod capture;
pub(super) mod custom;
mod program;
pub(super) mod recording;
pub(super) mod sequence;
pub(super) mod statistics;
mod timing;
mod transfer;
mod tuning;

use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, ReentrantMutex};

use crate::runtime::device::waiting::{Signal, Submission, Watch};
use crate::runtime::hooks::winners::Winners;
use crate::runtime::memory::pool::{Pool, size_class};
use crate::runtime::shader::pipelines::Pipelines;
use crate::runtime::submit::batch::Batch;
use crate::runtime::submit::command::Command;
use crate::runtime::submit::programs::Programs;
use crate::runtime::{AdapterInfo, Buffer, Capabilities, Class, Dispatch, Overrides};
use crate::{Error, Result};

/// An open device. Clones share it, and any thread may use one.
///
/// Operations take effect in the order that they were called, across threads. They are recorded and submitted in
/// batches, and reading a tensor waits for the work before it.
///
/// ```
/// use ridgepoint::{Gpu, Tensor};
///
/// let gpu = Gpu::new()?;
/// let x = Tensor::from_slice(&gpu, &[2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(x.transpose(0, 1)?.to_vec::<f32>()?, [1.0, 3.0, 2.0, 4.0]);
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    context: Arc<Context>,
    overrides: Arc<Overrides>,
}

/// Searches one class and keeps its winner. The tuner provides it, since the runtime knows no operation.
type Search = fn(&Gpu, &Class) -> Result<()>;

struct Context {
    /// First, so that its thread ends before the device is dropped.
    #[cfg(not(target_arch = "wasm32"))]
    _poller: crate::runtime::device::waiting::Poller,
    device: wgpu::Device,
    queue: wgpu::Queue,
    watch: Arc<Watch>,
    batch: Mutex<Batch>,
    /// Held while work is recorded under a stopwatch.
    timing: ReentrantMutex<()>,
    winners: Winners,
    /// For [`Tuning::OnFirstUse`](crate::Tuning).
    search: Option<Search>,
    adapter: AdapterInfo,
    pool: Arc<Pool>,
    pipelines: Pipelines,
    programs: Programs,
}

impl Gpu {
    /// The adapter that this device is on.
    pub fn adapter(&self) -> &AdapterInfo {
        &self.context.adapter
    }

    /// Submits what is recorded, without waiting for it. That puts it before the caller's later submissions.
    pub fn flush(&self) -> Result<()> {
        self.context.batch.lock().flush()
    }

    /// Submits what is recorded, and waits until the device has done it.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn sync(&self) -> Result<()> {
        pollster::block_on(self.sync_async())
    }

    /// The async form of `sync`.
    pub async fn sync_async(&self) -> Result<()> {
        let (earlier, latest, verdicts) = {
            let mut batch = self.context.batch.lock();
            let earlier = batch.submissions;
            batch.flush()?;
            (earlier, batch.latest(), batch.verdicts.clone())
        };
        verdicts.after(earlier).await?;
        match latest {
            Some((submission, done)) => self.context.watch.wait(submission, &done).await,
            None => Ok(()),
        }
    }

    /// Gives the pool's idle buffers back to the driver.
    pub fn release_unused(&self) {
        self.context.pool.release_idle();
        self.context.batch.lock().release_idle();
    }
}

/// What the rest of the crate builds on.
#[doc(hidden)]
impl Gpu {
    /// The features and limits that plans on this handle keep to.
    pub fn capabilities(&self) -> &Capabilities {
        self.overrides.capabilities.as_ref().unwrap_or(self.context.adapter.capabilities())
    }

    pub(crate) fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// Another handle on this device, with this one's overrides as `change` leaves it.
    pub fn with_overrides(&self, change: impl FnOnce(&mut Overrides)) -> Self {
        let mut overrides = Overrides::clone(&self.overrides);
        change(&mut overrides);
        Self { context: Arc::clone(&self.context), overrides: Arc::new(overrides) }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
    }

    /// Fails once the device is lost.
    pub(crate) fn check_alive(&self) -> Result<()> {
        self.context.watch.check()
    }

    /// A buffer of `bytes` with undefined contents.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        let Context { device, pool, watch, .. } = &*self.context;
        watch.check()?;
        if self.is_capturing() {
            return self.allocate_in_capture(bytes);
        }
        let largest = self.capabilities().max_buffer_bytes / 16 * 16;
        if bytes > largest {
            let (what, limit) = ("a tensor".to_owned(), "the device's largest buffer (max_buffer_size) in bytes");
            return Err(Error::LimitExceeded { what, requested: bytes.into(), limit, permitted: largest });
        }
        let is_placeholder = self.overrides.is_dry() || self.overrides.executor.is_some();
        let size = if is_placeholder { size_class(0) } else { size_class(bytes).min(largest) };
        let memory = self.with_memory(|| pool.take(device, size))?;
        let buffer = Buffer::new(memory, bytes, Some(Arc::clone(pool)));
        if let Some(executor) = self.overrides.executor.as_ref().filter(|_| !self.overrides.is_dry()) {
            executor.allocate(buffer.contents().number(), bytes);
        }
        if self.overrides.poison && !self.overrides.is_dry() {
            self.upload(&buffer, &vec![0xff; bytes as usize])?;
        }
        Ok(buffer)
    }

    /// Adds `commands`, each with its estimated seconds, to this thread's capture or else to the batch.
    fn enqueue(&self, mut commands: impl ExactSizeIterator<Item = (f64, Command)>) -> Result<()> {
        if commands.len() == 0 || self.in_capture(|capture| capture.commands.extend(&mut commands)).is_some() {
            return self.check_alive();
        }
        self.with_batch(|batch| {
            while let Some((seconds, command)) = commands.next() {
                let submitted = batch.submissions;
                let recorded = batch.push(command, seconds).and_then(|()| {
                    // One operation may be hundreds of submissions, and they are bounded like any others.
                    let goes_on = batch.submissions > submitted && commands.len() > 0;
                    self.wait_for(batch.backlog().filter(|_| goes_on))
                });
                recorded.inspect_err(|cause| commands.by_ref().for_each(|(_, lost)| lost.spoil_outputs(cause)))?;
            }
            Ok(())
        })
    }

    /// Compiles the kernel of `dispatch` and runs nothing.
    pub fn compile<B>(&self, dispatch: &Dispatch<B>) -> Result<()> {
        self.context.pipelines.get(&self.context.device, dispatch).map(drop)
    }

    /// Destroys the device, as a driver reset would.
    pub fn destroy_device(&self) {
        self.context.device.destroy();
    }

    fn context(&self) -> &Context {
        &self.context
    }

    /// Runs `allocate`, and once more with all idle memory given back if it fails.
    fn with_memory<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        allocate().or_else(|_| {
            self.release_unused();
            // The driver frees a dropped buffer only when the work that used it has ended.
            #[cfg(not(target_arch = "wasm32"))]
            self.sync()?;
            allocate()
        })
    }

    /// Records through `record`, and then waits if the device has fallen too far behind.
    fn with_batch(&self, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<()> {
        self.check_alive()?;
        let mut batch = self.context.batch.lock();
        batch.max_commands = self.capabilities().heuristics().max_commands;
        record(&mut batch)?;
        let backlog = batch.backlog();
        // Another thread's async call must not find the lock held for as long as this one waits.
        drop(batch);
        self.wait_for(backlog)
    }

    /// Blocks until `backlog` has ended. A browser's thread cannot.
    fn wait_for(&self, backlog: Option<(Submission, Signal)>) -> Result<()> {
        match backlog.filter(|_| !self.overrides.never_waits) {
            #[cfg(not(target_arch = "wasm32"))]
            Some((submission, done)) => pollster::block_on(self.context.watch.wait(submission, &done)),
            _ => Ok(()),
        }
    }

    /// Like [`flush`](Self::flush), but it leaves the queue alone if nothing is recorded.
    pub(crate) fn flush_recorded(&self) -> Result<()> {
        let mut batch = self.context.batch.lock();
        if batch.is_empty() { self.check_alive() } else { batch.flush() }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({})", self.adapter())
    }
}
