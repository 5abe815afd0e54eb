//! The handle on an open device. Every method of [`Gpu`] is in this folder, and no other part of the runtime knows it.

mod allocate;
pub(super) mod borrow;
pub(super) mod builder;
mod capture;
pub(super) mod custom;
mod enqueue;
mod fallible;
mod precompile;
mod program;
pub(super) mod recording;
mod self_test;
pub(super) mod sequence;
pub(super) mod statistics;
mod timing;
mod transfer;
mod tuning;

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::{Condvar, Mutex, ReentrantMutex, RwLock};

use crate::Result;
use crate::runtime::device::waiting::Watch;
use crate::runtime::hooks::winners::Winners;
use crate::runtime::memory::pool::Pool;
use crate::runtime::shader::pipelines::Pipelines;
use crate::runtime::submit::batch::Batch;
use crate::runtime::submit::programs::Programs;
use crate::runtime::submit::speedometer::Speedometer;
use crate::runtime::{AdapterInfo, Capabilities, Class, Dispatch, Kernel, Overrides, Speedup, Trace};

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
    /// Signals that one of the batch's claims is gone.
    claim_ended: Condvar,
    /// Shared while a result is copied out of a mapped buffer.
    mapped_reads: RwLock<()>,
    /// Held while work is recorded under a stopwatch.
    timing: ReentrantMutex<()>,
    winners: Winners,
    /// For [`Tuning::OnFirstUse`](crate::Tuning).
    search: Option<Search>,
    adapter: AdapterInfo,
    self_tests: self_test::SelfTests,
    pool: Arc<Pool>,
    pipelines: Pipelines,
    /// The kernels whose failure to compile has been logged.
    warned_of: Mutex<HashSet<Kernel>>,
    programs: Programs,
    speedometer: Arc<Speedometer>,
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
}

/// What the rest of the crate builds on.
#[doc(hidden)]
impl Gpu {
    /// How many calls have their plans kept.
    pub fn kept_plans(&self) -> usize {
        self.context().programs.count()
    }

    /// The features and limits that plans on this handle keep to.
    pub fn capabilities(&self) -> &Capabilities {
        self.overrides.capabilities.as_ref().unwrap_or_else(|| self.context.self_tests.capabilities())
    }

    /// By which work on this handle is cut. What this device has shown says nothing of another's plans.
    fn speedup(&self) -> Speedup {
        let learnt = || self.overrides.capabilities.is_none().then(|| self.context.speedometer.speedup());
        self.overrides.speedup.or_else(learnt).unwrap_or(Speedup::NONE)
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

    /// The name under which version 0.1's example for the browser calls it.
    #[deprecated(note = "it is `with_overrides`")]
    pub fn steered(&self, change: impl FnOnce(&mut Overrides)) -> Self {
        self.with_overrides(change)
    }

    /// A handle that only plans, and the trace that it fills.
    pub(crate) fn tracing(&self) -> (Self, Arc<Mutex<Trace>>) {
        let trace = Arc::default();
        (self.with_overrides(|overrides| overrides.trace = Some(Arc::clone(&trace))), trace)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
    }

    /// Fails once the device is lost.
    pub(crate) fn check_alive(&self) -> Result<()> {
        self.context.watch.check()
    }

    /// Compiles the kernel of `dispatch` and runs nothing.
    pub fn compile<B>(&self, dispatch: &Dispatch<B>) -> Result<()> {
        self.context.pipelines.get(&self.context.device, dispatch).map(drop)
    }

    /// Destroys the device, as a driver reset would.
    pub fn destroy_device(&self) {
        // wgpu panics if another thread is copying to or from a mapped buffer just then.
        let _alone = (self.context.batch.lock(), self.context.mapped_reads.write());
        self.context.device.destroy();
    }

    fn context(&self) -> &Context {
        &self.context
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({})", self.adapter())
    }
}
