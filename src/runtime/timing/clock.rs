//! Timing work by the device's own clock, where that can be trusted.

use super::queries::Queries;
use crate::runtime::Workarounds;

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
    /// `ticks` are the start and the end of each pass, if the device gave any.
    pub(crate) fn new(ticks: &[u64], nanoseconds_per_tick: f64, wall_seconds: f64) -> Self {
        Self { device_seconds: credible_seconds(ticks, nanoseconds_per_tick, wall_seconds), wall_seconds }
    }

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
    queries: Queries,
    passes: u32,
}

impl Stopwatch {
    pub fn new(device: &wgpu::Device, workarounds: Workarounds) -> Option<Self> {
        Some(Self { queries: Queries::new(device, MAX_PASSES, workarounds).ok()?, passes: 0 })
    }

    /// The queries and the number of passes, if it has timed them all.
    pub fn finish(self) -> Option<(Queries, u32)> {
        (1..=MAX_PASSES).contains(&self.passes).then_some((self.queries, self.passes))
    }

    pub fn next_pass(&mut self) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.passes += 1;
        (self.passes <= MAX_PASSES).then(|| self.queries.around_pass(self.passes - 1))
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
