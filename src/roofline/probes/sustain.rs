//! The f32 rate over time.

use web_time::Instant;

use super::arithmetic::multiply_add_candidates;
use super::{Halt, Rig};
use crate::cases::Samples;
use crate::roofline::{Curve, Reading, Unit};

/// The most points on the curve.
const POINTS: f64 = 120.0;

/// The runs in one sample: several, so that the device hardly rests.
const RUNS: usize = 4;

pub async fn measure(rig: &mut Rig) -> Result<(), Halt> {
    let candidates = multiply_add_candidates(rig, "f32").await?;
    let (work, _) = rig.fastest(candidates).await?;
    let (gpu, duration) = (rig.gpu.clone(), rig.sustain.as_secs_f64());
    rig.curves.push(Curve::new("Sustained f32 rate", "Time", Unit::Seconds, Unit::FlopsPerSecond));

    let (start, mut outcome) = (Instant::now(), Ok(()));
    while outcome.is_ok() && start.elapsed().as_secs_f64() < duration {
        let (point_start, mut parts) = (Instant::now(), Vec::new());
        work.poison(&gpu)?;
        while parts.len() < 3 || (outcome.is_ok() && point_start.elapsed().as_secs_f64() < duration / POINTS) {
            let timing = gpu.time_async(|| (0..RUNS).try_for_each(|_| work.record(&gpu))).await?;
            parts.push(timing);
            outcome = rig.check_stop();
        }
        work.check(&gpu).await?;
        let samples = Samples::of_timings(&parts, RUNS);
        rig.curve().push(start.elapsed().as_secs_f64(), work.amount / samples.seconds, samples);
    }
    let curve = rig.curve().clone();
    rig.readings.extend(summary(&curve));
    outcome
}

/// The median rates of the first and the last tenth of `curve`, and how far the second is below the first.
fn summary(curve: &Curve) -> Vec<Reading> {
    let points = curve.points();
    if points.is_empty() {
        return Vec::new();
    }
    let median = |first: usize, name| {
        let mut tenth: Vec<usize> = (first..first + points.len().div_ceil(10)).collect();
        tenth.sort_by(|&a, &b| points[a].value().total_cmp(&points[b].value()));
        curve.reading(tenth[tenth.len() / 2], name)
    };
    let start = median(0, "f32 at the start");
    let end = median(points.len() - points.len().div_ceil(10), "f32 at the end");
    let fall = Reading::derived(Reading::SUSTAINED_FALL, Unit::Share, 1.0 - end.value() / start.value());
    vec![start, end, fall]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clock;

    #[test]
    fn the_fall_ignores_a_stall_at_either_end() {
        let mut curve = Curve::new("", "", Unit::Seconds, Unit::FlopsPerSecond);
        for second in 0..40 {
            let rate = if second % 39 == 0 {
                1.0
            } else if second < 10 {
                100.0
            } else {
                75.0
            };
            curve.push(second.into(), rate, Samples::of(&[1.0], Clock::Wall));
        }
        assert_eq!(summary(&curve).iter().map(Reading::value).collect::<Vec<_>>(), [100.0, 75.0, 0.25]);
    }
}
