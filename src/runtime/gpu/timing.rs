//! Timing the work that a closure records.

use web_time::Instant;

use super::Gpu;
use crate::Result;
use crate::runtime::device::scope::create_buffer;
use crate::runtime::submit::command::Command;
use crate::runtime::timing::clock::Stopwatch;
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
        let stopwatch = self.capabilities().timestamps.then(|| Stopwatch::new(&self.context().device)).flatten();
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
    pub(crate) async fn read_ticks(&self, queries: wgpu::QuerySet, passes: u32) -> Result<Vec<u64>> {
        let (context, bytes) = (self.context(), u64::from(passes) * 16);
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = Buffer::unpooled(create_buffer(&context.device, bytes, usage, 0)?);
        {
            let mut batch = context.batch.lock();
            batch.push(
                Command::ResolveTimestamps { queries, count: 2 * passes, into: resolved.contents().clone() },
                0.0,
            )?;
        }
        // Some Vulkan drivers give zeros if the submission that resolves timestamps also copies them.
        self.sync_async().await?;
        let mut ticks = Vec::new();
        self.download(&resolved, 0..bytes, |piece| ticks.extend(bytemuck::pod_collect_to_vec::<u8, u64>(piece)))
            .await?;
        Ok(ticks)
    }
}
