//! Compiling the kernels of some work ahead of it, on several threads.

use crate::runtime::replay::captured::Captured;
use crate::runtime::{Buffer, Dispatch, Gpu};
use crate::{Error, Result};

/// A compiler takes hundreds of megabytes for a large kernel.
const MAX_THREADS: usize = 8;

impl Gpu {
    /// Compiles the pipelines of the operations that `work` calls, and runs none of them. Later calls with the same
    /// shapes, layouts and dtypes then compile nothing. It uses several threads where the driver allows. A kernel that
    /// the driver refuses is left to its first call, which takes another or fails.
    ///
    /// Tensors keep their values, and a [`KvCache`](crate::KvCache) its positions. A tensor that `work` makes is an error
    /// to use afterwards, unless it only holds zeros or uploaded values.
    ///
    /// ```
    /// # use ridgepoint::{DType, Gpu, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let x = Tensor::zeros(&gpu, &[8, 8], DType::F32)?;
    /// gpu.precompile(|| x.add(&x))?;
    /// let compiled = gpu.statistics().pipelines();
    /// x.add(&x)?;
    /// assert_eq!(gpu.statistics().pipelines(), compiled);
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    pub fn precompile<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<()> {
        let (Captured { uncompiled, .. }, ..) = self.divert("precompile", Captured::new(false), work)?;
        let queue = parking_lot::Mutex::new(uncompiled.values());
        let next = || queue.lock().next();
        let compile_in_turn = || {
            std::iter::from_fn(next).try_for_each(|dispatch| match self.compile(dispatch) {
                Err(Error::Shader { .. }) if !self.overrides().is_strict => Ok(()),
                outcome => outcome,
            })
        };
        let is_serial = self.capabilities().workarounds.one_compile_at_a_time;
        on_threads(if is_serial { 1 } else { uncompiled.len().min(MAX_THREADS) }, compile_in_turn)
    }

    pub(crate) fn is_precompiling(&self) -> bool {
        self.in_capture(|capture| !capture.keeps_work).unwrap_or(false)
    }

    pub(super) fn compile_later(&self, dispatch: &Dispatch<usize>, buffers: &[Buffer]) {
        self.in_capture(|capture| capture.add_uncompiled(dispatch, buffers));
    }
}

/// Runs `work` on this thread and on others, up to `most` in all and one for each processor.
#[cfg(not(target_arch = "wasm32"))]
fn on_threads(most: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    use std::thread;

    /// As much as a main thread has, since drivers' compilers recurse deeply.
    const STACK_BYTES: usize = 8 << 20;

    let count = thread::available_parallelism().map_or(1, usize::from).min(most);
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work).ok();
        let helpers: Vec<_> = (1..count).filter_map(start).collect();
        work()?;
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

#[cfg(target_arch = "wasm32")]
fn on_threads(_most: usize, work: impl Fn() -> Result<()>) -> Result<()> {
    work()
}
