//! Timing work by the device's own clock, where that can be trusted.

use web_time::Instant;

use crate::Result;
use crate::runtime::device::scope::{checked, create_buffer};
use crate::runtime::submit::command::Command;
use crate::runtime::{Buffer, Gpu};

/// The passes that one stopwatch can time. Beyond that the wall clock is used.
const MAX_PASSES: u32 = 512;

/// Where a time came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Clock {
    /// The device's timestamps, which leave out the cost of submitting and waiting.
    Device,
    /// The host's clock, because timestamps are missing or did not agree with it.
    Wall,
}

/// How long some work took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    device_seconds: Option<f64>,
    wall_seconds: f64,
}

impl Timing {
    /// The best figure there is for the time that the device worked.
    pub fn seconds(&self) -> f64 {
        self.device_seconds.unwrap_or(self.wall_seconds)
    }

    /// The clock behind [`seconds`](Self::seconds).
    pub fn clock(&self) -> Clock {
        if self.device_seconds.is_some() { Clock::Device } else { Clock::Wall }
    }

    /// The time from the first call until the host knew that the work had ended.
    pub fn wall_seconds(&self) -> f64 {
        self.wall_seconds
    }
}

/// Timestamps at the start and end of each pass.
#[derive(Debug)]
pub(crate) struct Stopwatch {
    queries: wgpu::QuerySet,
    passes: u32,
}

impl Stopwatch {
    fn new(device: &wgpu::Device) -> Option<Self> {
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 * MAX_PASSES };
        Some(Self { queries: checked(device, || device.create_query_set(&descriptor)).ok()?, passes: 0 })
    }

    pub fn next_pass(&mut self) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.passes += 1;
        (self.passes <= MAX_PASSES).then(|| wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * self.passes - 2),
            end_of_pass_write_index: Some(2 * self.passes - 1),
        })
    }
}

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

    /// The async twin of `time`.
    pub async fn time_async(&self, work: impl FnOnce() -> Result<()>) -> Result<Timing> {
        self.sync_async().await?;
        let stopwatch = self.capabilities().timestamps.then(|| Stopwatch::new(&self.context().device)).flatten();
        let start = Instant::now();
        let stopwatch = self.record_under(stopwatch, work)?;
        self.sync_async().await?;
        let wall_seconds = start.elapsed().as_secs_f64();

        let ticks = match stopwatch {
            Some(Stopwatch { queries, passes: passes @ 1..=MAX_PASSES }) => self.read_ticks(queries, passes).await?,
            _ => Vec::new(),
        };
        let nanoseconds_per_tick = self.context().queue.get_timestamp_period().into();
        Ok(Timing { device_seconds: credible_seconds(&ticks, nanoseconds_per_tick, wall_seconds), wall_seconds })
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

/// The time within the passes, from their start and end ticks, unless the wall clock contradicts it.
fn credible_seconds(ticks: &[u64], nanoseconds_per_tick: f64, wall_seconds: f64) -> Option<f64> {
    /// More than submitting and waking should ever take.
    const HOST_SECONDS: f64 = 0.02;
    let elapsed: Option<f64> = ticks.chunks_exact(2).map(|pass| Some(pass[1].checked_sub(pass[0])? as f64)).sum();
    let seconds = elapsed? * nanoseconds_per_tick * 1e-9;
    let too_long = seconds > wall_seconds * 1.02;
    let too_short = seconds < (wall_seconds - HOST_SECONDS) / 2.0;
    (seconds > 0.0 && !too_long && !too_short).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::credible_seconds;

    #[test]
    fn timestamps_that_cannot_be_right_are_not_used() {
        for ticks in [&[][..], &[0, 0], &[5, 5], &[9, 3], &[9, 0], &[1, 2, 9, 3]] {
            assert_eq!(credible_seconds(ticks, 1.0, 0.001), None, "{ticks:?}");
        }
        for period in [0.0, f64::NAN, -1.0, 83.3, 0.012] {
            assert_eq!(credible_seconds(&[0, 100_000_000], period, 0.101), None, "period {period}");
        }
    }

    #[test]
    fn passes_are_added_up() {
        let seconds = credible_seconds(&[10, 400_010, 900_000, 1_000_000], 2.0, 0.003).unwrap();
        assert!((seconds - 0.001).abs() < 1e-12);
    }
}
