//! Timing each kernel of the caller's own operations, and holding it to the roofs.

use std::collections::HashMap;
use std::fmt;

use serde_json::json;

use super::probes::count;
use super::report::Adapter;
use super::{Bound, Roofs, view};
use crate::runtime::{Event, Recording};
use crate::{Clock, Cost, Gpu, Result};

/// Times every kernel that runs on a device, from any thread, until it is finished or dropped.
///
/// Each dispatch gets a pass of its own meanwhile, so the whole runs somewhat slower than it otherwise would. A
/// kernel's first call may include compiling it, so run the work once beforehand.
///
/// ```
/// use ridgepoint::roofline::{Profiler, Roofs};
/// use ridgepoint::{DType, Gpu, Tensor};
///
/// let gpu = Gpu::new()?;
/// let roofs = Roofs::new(100e9, 2e12)?; // or Roofs::measure(&gpu)?
/// let x = Tensor::zeros(&gpu, &[256, 256], DType::F32)?;
///
/// let profiler = Profiler::start(&gpu, &roofs)?;
/// x.add(&x)?.add(&x)?;
/// let profile = profiler.finish()?;
///
/// assert_eq!(profile.kernels()[0].calls(), 2);
/// println!("{profile}");
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a profiler discards what it recorded"]
pub struct Profiler {
    recording: Recording,
    adapter: Adapter,
    roofs: Roofs,
    clock: Clock,
}

impl Profiler {
    /// Waits for earlier work and starts profiling. A device takes one profiler at a time.
    ///
    /// Where the device's timestamps are missing or wrong, each dispatch is waited for and timed by the wall clock.
    /// A browser cannot do that, so there it is an error.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn start(gpu: &Gpu, roofs: &Roofs) -> Result<Self> {
        pollster::block_on(Self::start_async(gpu, roofs))
    }

    /// The async form of `start`.
    pub async fn start_async(gpu: &Gpu, roofs: &Roofs) -> Result<Self> {
        gpu.check_not_recording()?;
        let clock = gpu.outside_capture_async(best_clock(gpu)).await?;
        Ok(Self { recording: gpu.record_events(clock)?, adapter: gpu.adapter().into(), roofs: *roofs, clock })
    }

    /// Waits for the work and gives its profile.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn finish(self) -> Result<Profile> {
        pollster::block_on(self.finish_async())
    }

    /// The async form of `finish`.
    pub async fn finish_async(self) -> Result<Profile> {
        Ok(Profile::new(self.adapter, self.roofs, self.clock, &self.recording.finish().await?))
    }
}

/// The caller's work cannot be run again, so the timestamps are tried on other work: enough of it to show on a browser's
/// coarse clock.
async fn best_clock(gpu: &Gpu) -> Result<Clock> {
    let counter = gpu.allocate(4)?;
    count(gpu, &counter)?;
    Ok(gpu.time_async(|| (0..100).try_for_each(|_| count(gpu, &counter))).await?.clock())
}

/// Where a stretch of work spent its time. It prints as a table.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(super) adapter: Adapter,
    pub(super) roofs: Roofs,
    clock: Clock,
    kernels: Vec<KernelProfile>,
    spans: Vec<Span>,
}

/// One dispatch.
#[derive(Clone, Debug)]
struct Span {
    name: std::sync::Arc<str>,
    start_seconds: f64,
    seconds: f64,
    least_seconds: f64,
    cost: Cost,
}

impl Profile {
    fn new(adapter: Adapter, roofs: Roofs, clock: Clock, events: &[Event]) -> Self {
        let (mut described, mut kernels, mut spans) = (HashMap::new(), HashMap::new(), Vec::new());
        for &Event { ref kernel, cost, starts_call, start_seconds, seconds } in events {
            let (name, roofs): &(std::sync::Arc<str>, Roofs) = (described.entry(kernel))
                .or_insert_with(|| (kernel.label().into(), roofs.for_kernel(kernel.arithmetic())));
            let least_seconds = roofs.least_seconds(cost);
            let total = (kernels.entry(name.clone()))
                .or_insert_with(|| KernelProfile { name: name.to_string(), ..KernelProfile::default() });
            total.calls += usize::from(starts_call);
            total.seconds += seconds;
            total.cost = total.cost + cost;
            match roofs.bound(cost) {
                Bound::Memory => total.memory_seconds += least_seconds,
                Bound::Compute => total.compute_seconds += least_seconds,
            }
            spans.push(Span { name: name.clone(), start_seconds, seconds, least_seconds, cost });
        }
        let mut kernels: Vec<_> = kernels.into_values().collect();
        kernels.sort_by(|a, b| b.seconds_lost().total_cmp(&a.seconds_lost()).then_with(|| a.name.cmp(&b.name)));
        Self { adapter, roofs, clock, kernels, spans }
    }

    /// Each kernel that ran, the one that lost the most time against its roof first.
    pub fn kernels(&self) -> &[KernelProfile] {
        &self.kernels
    }

    /// The time within all kernels.
    pub fn seconds(&self) -> f64 {
        self.kernels.iter().fold(0.0, |sum, kernel| sum + kernel.seconds)
    }

    /// The time from the first kernel's start to the last one's end, with transfers and waits for the host.
    pub fn elapsed_seconds(&self) -> f64 {
        self.spans.iter().map(|span| span.start_seconds + span.seconds).fold(0.0, f64::max)
    }

    /// The clock that timed the kernels. The wall clock adds the cost of a submission to each.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// One self-contained page with the kernels on the roofline, and the table.
    pub fn html(&self) -> String {
        view::of_profile(self).html()
    }

    /// Every dispatch in Chrome's trace event format, which Perfetto opens.
    pub fn chrome_trace(&self) -> String {
        let title = json!({ "ph": "M", "name": "process_name", "pid": 1, "args": { "name": self.adapter.name } });
        let slices = self.spans.iter().map(|span| {
            json!({
                "ph": "X", "cat": "kernel", "name": *span.name, "pid": 1, "tid": 1,
                "ts": span.start_seconds * 1e6,
                "dur": span.seconds * 1e6,
                "args": { "flops": span.cost.flops(), "bytes": span.cost.bytes(), "roof_share": span.least_seconds / span.seconds },
            })
        });
        let events: Vec<_> = [title].into_iter().chain(slices).collect();
        json!({ "traceEvents": events, "otherData": { "format": 1, "version": env!("CARGO_PKG_VERSION") } }).to_string()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        view::of_profile(self).fmt(f)
    }
}

/// The totals of one kernel in a [`Profile`].
#[derive(Clone, Debug, Default)]
pub struct KernelProfile {
    name: String,
    calls: usize,
    seconds: f64,
    cost: Cost,
    /// The time at the roof of the calls that each roof binds.
    memory_seconds: f64,
    compute_seconds: f64,
}

impl KernelProfile {
    /// The kernel's file under shaders/, with its function and dtypes, such as `elementwise/map add f32`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many times it was launched. An operation may launch several kernels.
    pub fn calls(&self) -> usize {
        self.calls
    }

    /// The time of all calls.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The FLOPs and bytes of all calls.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// The roof that binds most of its work.
    pub fn bound(&self) -> Bound {
        if self.compute_seconds > self.memory_seconds { Bound::Compute } else { Bound::Memory }
    }

    /// The time at the roof over the time taken. It can exceed 1 for data that stays in a cache, and is `None` if
    /// the calls were too short for the clock.
    pub fn roof_share(&self) -> Option<f64> {
        (self.seconds > 0.0).then(|| (self.memory_seconds + self.compute_seconds) / self.seconds)
    }

    /// The time that running at the roof would save.
    pub fn seconds_lost(&self) -> f64 {
        (self.seconds - self.memory_seconds - self.compute_seconds).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Kernel;

    #[test]
    fn kernels_are_ranked_by_time_lost_and_not_by_time_taken() {
        let event = |name, flops, bytes, starts_call, seconds| Event {
            kernel: Kernel::new(name),
            cost: Cost::new(flops, bytes),
            starts_call,
            start_seconds: 0.0,
            seconds,
        };
        let events = [
            event("long", 400.0, 1.0, true, 4.5),
            event("long", 400.0, 1.0, false, 4.5),
            event("wasteful", 1.0, 5.0, true, 2.0),
            event("wasteful", 1.0, 5.0, true, 2.0),
        ];
        let adapter = serde_json::from_value(json!({ "name": "", "backend": "", "software": false })).unwrap();
        let profile = Profile::new(adapter, Roofs::new(10.0, 100.0).unwrap(), Clock::Device, &events);
        let rows = profile.kernels().iter().map(|row| (row.name(), row.calls(), row.bound(), row.seconds_lost()));
        assert_eq!(rows.collect::<Vec<_>>(), [("wasteful", 2, Bound::Memory, 3.0), ("long", 1, Bound::Compute, 1.0)]);
        assert_eq!(profile.kernels()[0].roof_share(), Some(0.25));
    }
}
