//! What probes run on: the device, the rules of timing, and the results so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use web_time::Instant;

use super::work::Work;
use crate::cases::{Effort, Samples, sample};
use crate::roofline::{Curve, Reading, Unit};
use crate::runtime::Capabilities;
use crate::{Error, Gpu, Result};

/// After this long without work, a GPU's clock is taken to have dropped.
const COOL_SECONDS: f64 = 0.25;

const CONFIRMING_RUNS: usize = 5;

/// Work that takes this many times as long as it did a moment ago is sharing the device with something.
const DISTURBED_SLOWDOWN: f64 = 1.25;
const RETAKES: usize = 3;

/// Why a probe ended early.
pub enum Halt {
    Failed(Error),
    Unsupported(&'static str),
    Interrupted,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Rig {
    pub gpu: Gpu,
    /// Takes few samples of small sizes.
    pub quick: bool,
    /// The most device memory that a probe may hold.
    pub budget_bytes: u64,
    pub sustain: Duration,
    pub stop: Arc<AtomicBool>,
    /// A size that is beyond the caches, once one has been found.
    pub working_set_bytes: Option<u64>,
    pub readings: Vec<Reading>,
    pub curves: Vec<Curve>,
    last_busy: Option<Instant>,
}

impl Rig {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            quick: false,
            budget_bytes: 1 << 30,
            sustain: Duration::from_secs(60),
            stop: Arc::default(),
            working_set_bytes: None,
            readings: Vec::new(),
            curves: Vec::new(),
            last_busy: None,
        }
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.gpu.capabilities()
    }

    /// `software` on a driver that runs on the CPU, and `hardware` otherwise.
    pub fn pick<T>(&self, hardware: T, software: T) -> T {
        if self.capabilities().is_software() { software } else { hardware }
    }

    /// A workgroup size that suits most kernels. A CPU driver runs one vector's worth of a workgroup at a time, so
    /// only in workgroups that small does it walk memory in order.
    pub fn workgroup(&self) -> usize {
        let capabilities = self.capabilities();
        self.pick(256.min(capabilities.max_workgroup_size), capabilities.subgroups.map_or(8, |widths| widths.1))
            as usize
    }

    /// So many invocations that the last, partial wave of workgroups hardly counts.
    pub fn invocations(&self) -> usize {
        self.capabilities().heuristics().invocations_to_fill * self.pick(16, 4)
    }

    pub fn check_stop(&self) -> Result<(), Halt> {
        if self.stop.load(Ordering::Relaxed) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// The effort for a figure that stands alone.
    pub fn full_effort(&self) -> Effort {
        if self.quick { Effort::QUICK } else { Effort::REPORT }
    }

    /// The effort for one point of a curve, or one of several shapes.
    pub fn brief_effort(&self) -> Effort {
        if self.quick {
            return Effort::QUICK;
        }
        let is_warm = self.last_busy.is_some_and(|busy| busy.elapsed().as_secs_f64() < COOL_SECONDS);
        let warm_up_seconds = if is_warm { 0.0 } else { self.pick(Effort::REPORT.warm_up_seconds, 0.0) };
        Effort { warm_up_seconds, sampling_seconds: 0.15 }
    }

    /// Runs `work` once into poisoned outputs, and checks them.
    pub async fn verify(&self, work: &Work) -> Result<(), Halt> {
        self.check_stop()?;
        work.poison(&self.gpu)?;
        work.record(&self.gpu)?;
        Ok(work.check(&self.gpu).await?)
    }

    /// The work that `build` makes of a number of steps, grown from one step until it is long enough to time and
    /// still far from any watchdog.
    pub async fn calibrate(&self, max_steps: usize, build: impl Fn(usize) -> Work) -> Result<Work, Halt> {
        let target = if self.quick { 0.002 } else { 0.02 };
        let (mut steps, mut work) = (1, build(1));
        self.verify(&work).await?;
        loop {
            // Only several long runs end the search, since a stall would end it at work that is mostly overhead.
            let mut seconds = f64::INFINITY;
            for _ in 0..CONFIRMING_RUNS {
                seconds = seconds.min(self.gpu.time_async(|| work.record(&self.gpu)).await?.seconds());
                if seconds < target / 2.0 {
                    break;
                }
            }
            if seconds >= target / 2.0 || steps >= max_steps {
                return Ok(work.lasting(&self.gpu, seconds));
            }
            steps = ((steps as f64 * (target / seconds).clamp(2.0, 8.0)) as usize).min(max_steps);
            work = build(steps);
        }
    }

    /// Times `work`, and checks what the timed runs themselves left in poisoned outputs.
    pub async fn time(&mut self, work: &Work, effort: Effort) -> Result<Samples, Halt> {
        self.check_stop()?;
        work.poison(&self.gpu)?;
        let samples = sample(&self.gpu, effort, || work.record(&self.gpu)).await?;
        self.last_busy = Some(Instant::now());
        work.check(&self.gpu).await?;
        Ok(samples)
    }

    /// The candidate with the highest rate, and its seconds. Each has been run before.
    pub async fn fastest(&mut self, mut candidates: Vec<Work>) -> Result<(Work, f64), Halt> {
        let mut best = (0, 0.0);
        for (index, work) in candidates.iter().enumerate() {
            let rate = work.amount / self.time(work, self.brief_effort()).await?.seconds;
            log::debug!("{}: {rate:.3e} a second", work.shape);
            if rate > best.1 {
                best = (index, rate);
            }
        }
        let work = candidates.swap_remove(best.0);
        let seconds = work.amount / best.1;
        Ok((work, seconds))
    }

    /// Reports the rate of the fastest candidate. It is timed afresh, since the best of several timings is biased.
    pub async fn report_fastest(&mut self, name: &str, unit: Unit, candidates: Vec<Work>) -> Result<(), Halt> {
        let (work, seconds) = self.fastest(candidates).await?;
        let samples = undisturbed(seconds, async || self.time(&work, self.full_effort()).await).await?;
        self.readings.push(Reading::sampled(name, unit, work.amount / samples.seconds, samples).noting(work.shape));
        Ok(())
    }

    /// Times `work`, and adds its rate at `x` to the newest curve.
    pub async fn plot_rate(&mut self, x: f64, work: &Work) -> Result<(), Halt> {
        let samples = self.time(work, self.brief_effort()).await?;
        self.curve().push(x, work.amount / samples.seconds, samples);
        Ok(())
    }

    /// The newest curve.
    pub fn curve(&mut self) -> &mut Curve {
        self.curves.last_mut().expect("the probe has started a curve")
    }
}

/// Calls `time` again while it is far slower than `earlier_seconds`. Kernels would exceed a roof taken during a stall.
async fn undisturbed(
    earlier_seconds: f64,
    mut time: impl AsyncFnMut() -> Result<Samples, Halt>,
) -> Result<Samples, Halt> {
    let mut best = time().await?;
    for _ in 0..RETAKES {
        if best.seconds <= earlier_seconds * DISTURBED_SLOWDOWN {
            break;
        }
        best = std::cmp::min_by(best, time().await?, |a, b| a.seconds.total_cmp(&b.seconds));
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clock;

    /// The time that is kept of `takes`, for work that took a second before.
    fn kept(takes: &[f64]) -> Option<f64> {
        let mut takes = takes.iter();
        let time = async || Ok(Samples::of(&[*takes.next().ok_or(Halt::Interrupted)?], Clock::Wall));
        pollster::block_on(undisturbed(1.0, time)).ok().map(|samples| samples.seconds)
    }

    #[test]
    fn only_a_figure_from_a_stall_is_taken_again() {
        assert_eq!(kept(&[1.2, 1.0]), Some(1.2));
        assert_eq!(kept(&[5.0, 4.0, 1.1, 0.9]), Some(1.1));
        assert_eq!(kept(&[3.0, 2.0, 4.0, 5.0, 1.0]), Some(2.0));
    }
}
