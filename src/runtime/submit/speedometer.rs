//! Learning a device's arithmetic rate from the submissions that it finishes.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use web_time::Instant;

use crate::runtime::shader::dispatch::SUBMISSION_SECONDS;
use crate::runtime::{Capabilities, Speedup};

/// The submissions in one reading. The first is charged with its wait in the queue, and so many make that small.
const WINDOW: usize = 32;

/// Times long submissions by the host's clock. An end is only ever seen late, so a reading errs on the slow side.
#[derive(Debug)]
pub(crate) struct Speedometer {
    capabilities: Capabilities,
    /// From the latest reading, so that it also falls when the device is throttled.
    speedup: AtomicU32,
    window: Mutex<Window>,
}

#[derive(Debug, Default)]
struct Window {
    submissions: usize,
    flops: f64,
    /// The time during which any of them was unfinished.
    busy_seconds: f64,
    last_end: Option<Instant>,
}

impl Speedometer {
    pub fn new(capabilities: &Capabilities) -> Self {
        Self { capabilities: capabilities.clone(), speedup: Speedup::NONE.0.into(), window: Mutex::default() }
    }

    pub fn speedup(&self) -> Speedup {
        Speedup(self.speedup.load(Ordering::Relaxed))
    }

    /// Whether a submission has enough arithmetic to say anything of the rate.
    pub fn is_telling(&self, flops: f64) -> bool {
        flops >= self.capabilities.heuristics().slow_flops_per_s * SUBMISSION_SECONDS / 2.0
    }

    pub fn note(&self, flops: f64, submitted: Instant, ended: Instant) {
        let mut window = self.window.lock();
        let start = window.last_end.replace(ended).map_or(submitted, |last_end| last_end.max(submitted));
        window.busy_seconds += ended.saturating_duration_since(start).as_secs_f64();
        window.flops += flops;
        window.submissions += 1;
        if window.submissions == WINDOW {
            let Window { flops, busy_seconds, .. } = std::mem::take(&mut *window);
            self.speedup.store(Speedup::shown_by(flops / busy_seconds, &self.capabilities).0, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The speed-up after each window of submissions of 5 GFLOP, whose start and end `times` gives in milliseconds.
    fn readings(windows: usize, times: impl Fn(u64) -> (u64, u64)) -> Vec<u32> {
        let (meter, zero) = (Speedometer::new(&Capabilities::WEBGPU), Instant::now());
        let at = |milliseconds| zero + Duration::from_millis(milliseconds);
        let after_each = (0..(windows * WINDOW) as u64).map(times).map(|(submitted, ended)| {
            meter.note(5e9, at(submitted), at(ended));
            meter.speedup().0
        });
        after_each.skip(WINDOW - 1).step_by(WINDOW).collect()
    }

    #[test]
    fn neither_a_queue_nor_idle_time_hides_a_fast_device() {
        assert_eq!(readings(2, |number| (number.saturating_sub(3), number + 1)), [8, 8]);
        assert_eq!(readings(1, |number| (1000 * number, 1000 * number + 1)), [8]);
    }

    #[test]
    fn ends_that_are_seen_together_do_not_flatter_a_slow_one() {
        assert_eq!(readings(2, |number| (100 * number, 6400)), [1, 1]);
    }

    #[test]
    fn a_device_that_slows_down_is_trusted_less() {
        let times = |number| (1000 * number, 1000 * number + if number < WINDOW as u64 { 1 } else { 50 });
        assert_eq!(readings(2, times), [8, 1]);
    }
}
