//! Timing the work that a closure records.

use web_time::Instant;

use super::Gpu;
use crate::Result;
use crate::runtime::memory::ledger::Charge;
use crate::runtime::submit::command::Command;
use crate::runtime::timing::clock::Stopwatch;
use crate::runtime::timing::events::FOR_TICKS;
use crate::runtime::timing::queries::Queries;
use crate::runtime::{Buffer, Timing};

impl Gpu {
    /// Times the kernels that `work` records, after waiting for earlier work. Whatever other threads record on this
    /// device meanwhile is timed too.
    ///
    /// A kernel's first call compiles it, so run the work once before timing it.
    ///
    /// ```
    /// # use ridgepoint::{DType, Gpu, Tensor};
    /// # let gpu = Gpu::new()?;
    /// let x = Tensor::zeros(&gpu, &[256, 256], DType::F32)?;
    /// x.copy()?;
    /// let timing = gpu.time(|| x.copy().map(drop))?;
    /// println!("{:.1} µs by the {:?} clock", timing.seconds() * 1e6, timing.clock());
    /// # Ok::<(), ridgepoint::Error>(())
    /// ```
    #[cfg(not(target_arch = "wasm32"))]
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Timing> {
        pollster::block_on(self.time_async(work))
    }

    /// The async form of `time`.
    pub async fn time_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Timing> {
        self.sync_async().await?;
        let (device, capabilities) = (&self.context().device, self.capabilities());
        let stopwatch = capabilities.timestamps.then(|| Stopwatch::new(device, capabilities.workarounds)).flatten();
        let start = Instant::now();
        let stopwatch = self.record_under(stopwatch, work)?;
        self.sync_async().await?;
        let wall_seconds = start.elapsed().as_secs_f64();

        let ticks = match stopwatch.and_then(Stopwatch::finish) {
            Some((queries, passes)) => self.read_ticks(queries, passes).await?,
            None => Vec::new(),
        };
        let nanoseconds_per_tick = self.context().queue.get_timestamp_period().into();
        Ok(Timing::new(&ticks, nanoseconds_per_tick, wall_seconds))
    }

    /// Records and submits `work` with `stopwatch` on its passes, and gives the stopwatch back.
    fn record_under(
        &self,
        stopwatch: Option<Stopwatch>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Stopwatch>> {
        let context = self.context();
        let _only_timer = context.timing.lock();
        let outer = std::mem::replace(&mut context.batch.lock().stopwatch, stopwatch);
        let recorded = work().and_then(|()| self.flush());
        let stopwatch = std::mem::replace(&mut context.batch.lock().stopwatch, outer);
        recorded.map(|()| stopwatch)
    }

    /// The start and end tick of the first `passes` passes.
    pub(super) async fn read_ticks(&self, queries: Queries, passes: u32) -> Result<Vec<u64>> {
        let context = self.context();
        let resolved =
            Buffer::unpooled(context.pool.create_other(16 * u64::from(passes), FOR_TICKS, Charge::Reserve)?);
        let into = resolved.contents().clone();
        context.batch.lock().push(Command::ResolveTimestamps { queries, count: 2 * passes, into }, 0.0)?;
        // Some Vulkan drivers give zeros if the submission that resolves timestamps also copies them.
        self.sync_async().await?;
        self.download_ticks(&resolved).await
    }

    pub(super) async fn download_ticks(&self, resolved: &Buffer) -> Result<Vec<u64>> {
        let mut ticks = Vec::new();
        let receive = |piece: &[u8]| ticks.extend(bytemuck::pod_collect_to_vec::<u8, u64>(piece));
        self.outside_capture_async(self.download(resolved, 0..resolved.bytes(), receive)).await?;
        Ok(ticks)
    }
}
