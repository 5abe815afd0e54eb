//! Running probes and cases, one after another.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::kernels::core_cases;
use super::probes::{Halt, Rig};
use super::{Bound, Finding, KernelTiming, Probe, Report, Roofs, Status};
use crate::cases::{Case, Observer, Progress, Run, bench_over, catalogue, runs};
use crate::runtime::Arithmetic;
use crate::units::format;
use crate::{Error, Gpu, Result};

const LEAST_BUDGET_BYTES: u64 = 16 << 20;

/// Measures a device: by default its four roofs, which takes about ten seconds.
///
/// A probe or a case that fails is noted in the report, and the others still run. Nothing else should use the device
/// meanwhile.
///
/// ```
/// use ridgepoint::roofline::{Probe, Survey};
///
/// let gpu = ridgepoint::Gpu::new()?;
/// let report = Survey::new(&gpu).probes(&[Probe::Dispatch]).quick(true).run()?;
/// assert_eq!(report.failures().count(), 0);
/// println!("{report}");
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[must_use = "a survey does nothing until it is run"]
pub struct Survey<'a> {
    rig: Rig,
    probes: Vec<Probe>,
    core_kernels: bool,
    cases: Vec<String>,
    cold: bool,
    variants: Option<String>,
    observer: Observer<'a>,
}

/// One way to run one case.
struct Trial {
    case: Case,
    run: Run,
    cold: bool,
    arithmetic: Arithmetic,
}

impl<'a> Survey<'a> {
    /// A survey of [`Probe::ROOFS`] on `gpu`.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            rig: Rig::new(gpu),
            probes: Probe::ROOFS.to_vec(),
            core_kernels: false,
            cases: Vec::new(),
            cold: false,
            variants: None,
            observer: Observer::new(|_| ()),
        }
    }

    /// Runs these probes instead, such as [`Probe::FULL`].
    pub fn probes(self, probes: &[Probe]) -> Self {
        Self { probes: probes.to_vec(), ..self }
    }

    /// How long [`Probe::Sustain`] runs: a minute by default.
    pub fn sustain_for(mut self, duration: Duration) -> Self {
        self.rig.sustain = duration;
        self
    }

    /// Also times a matmul, a matrix-vector product, a causal attention, a sum and a softmax, sized to the adapter
    /// and [cold](Self::cold).
    pub fn core_kernels(self, on: bool) -> Self {
        Self { core_kernels: on, ..self }
    }

    /// Also verifies and times these cases, such as `matmul:1024x1024x1024` or `linear:1x4096x4096:q4_0`.
    pub fn cases(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { cases: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Runs memory-bound cases on several copies of their data in turn, so that no cache holds it.
    pub fn cold(self, on: bool) -> Self {
        Self { cold: on, ..self }
    }

    /// Also times each case's other kernel variants whose names contain `text`.
    pub fn variants(self, text: impl Into<String>) -> Self {
        Self { variants: Some(text.into()), ..self }
    }

    /// Takes few samples of small sizes. That shows that everything runs, but the figures are not the device's limits.
    pub fn quick(mut self, on: bool) -> Self {
        self.rig.quick = on;
        self
    }

    /// The largest working set: 1 GiB by default, and at least 16 MiB. A small one may stay in a cache.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.rig.budget_bytes = bytes;
        self
    }

    /// Ends the survey soon after `flag` is set, with a report of what is done.
    pub fn stop_on(mut self, flag: Arc<AtomicBool>) -> Self {
        self.rig.stop = flag;
        self
    }

    /// Calls `report` as each probe or case starts.
    pub fn on_progress(self, report: impl FnMut(&Progress) + Send + 'a) -> Self {
        Self { observer: Observer::new(report), ..self }
    }

    /// Runs the survey. Only what is wrong with the request itself is an error, and that is found first.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn run(self) -> Result<Report> {
        pollster::block_on(self.run_async())
    }

    /// The async form of `run`.
    pub async fn run_async(self) -> Result<Report> {
        self.rig.gpu.clone().outside_capture_async(self.measure_all()).await
    }

    async fn measure_all(mut self) -> Result<Report> {
        if self.rig.budget_bytes < LEAST_BUDGET_BYTES {
            return Err(Error::invalid(
                "memory budget",
                format::memory(self.rig.budget_bytes as f64),
                "16 MiB or more",
            ));
        }
        let (trials, mut probes) = (self.trials()?, std::mem::take(&mut self.probes));
        if probes.contains(&Probe::F32) {
            probes.extend(trials.iter().map(|trial| match trial.arithmetic {
                Arithmetic::Floats => Probe::F32,
                Arithmetic::IntegerDots => Probe::Int8,
                Arithmetic::MatrixUnits => Probe::Matrix,
            }));
        }
        probes.sort_unstable();
        probes.dedup();
        let steps = probes.len() + trials.len();

        let mut findings = Vec::new();
        for probe in probes {
            if self.rig.check_stop().is_ok() {
                self.observer.begin(probe.description(), steps);
                findings.push(self.run_probe(probe).await);
            }
        }
        let mut report = Report::new(self.rig.gpu.adapter().into(), findings, self.rig.quick);
        let mut kernels = Vec::new();
        for trial in &trials {
            if self.rig.check_stop().is_ok() {
                self.observer.begin(&trial.case.name, steps);
                kernels.extend(self.run_trial(trial, report.roofs()).await);
            }
        }
        report.0.kernels = (!trials.is_empty()).then_some(kernels);
        report.0.interrupted = self.rig.check_stop().is_err();
        Ok(report)
    }

    fn trials(&self) -> Result<Vec<Trial>> {
        let core = core_cases(self.rig.capabilities(), self.rig.quick).into_iter().filter(|_| self.core_kernels);
        let named = self.cases.iter().map(|name| (name.as_str(), self.cold));
        let is_wanted = |variant: &str| self.variants.as_ref().is_some_and(|text| variant.contains(text));
        let mut trials = Vec::new();
        for (name, cold) in core.map(|name| (name, true)).chain(named) {
            let case = catalogue::parse(name)?;
            for run in runs(&self.rig.gpu, &case)?.into_iter().filter(|run| run.variant.is_none_or(is_wanted)) {
                let arithmetic = run.trace.arithmetic();
                trials.push(Trial { case: case.clone(), run, cold, arithmetic });
            }
        }
        Ok(trials)
    }

    async fn run_probe(&mut self, probe: Probe) -> Finding {
        let outcome = probe.run(&mut self.rig).await;
        self.rig.gpu.release_unused();
        let (mut readings, mut curves) = (std::mem::take(&mut self.rig.readings), std::mem::take(&mut self.rig.curves));
        curves.retain(|curve| !curve.points().is_empty());
        let (status, reason) = match outcome {
            Ok(()) => (Status::Measured, None),
            Err(Halt::Unsupported(reason)) => (Status::Unsupported, Some(reason.to_owned())),
            Err(Halt::Interrupted) => (Status::Interrupted, Some("it was stopped".to_owned())),
            Err(Halt::Failed(error)) => {
                (readings, curves) = Default::default();
                (Status::Failed, Some(error.to_string()))
            }
        };
        Finding { probe: probe.name().to_owned(), status, reason, readings, curves }
    }

    /// The trial's timing, unless it was interrupted.
    async fn run_trial(&mut self, trial: &Trial, roofs: Option<Roofs>) -> Option<KernelTiming> {
        let Trial { case, run: Run { gpu, trace, .. }, .. } = trial;
        let roofs = roofs.map(|roofs| roofs.for_kernel(trial.arithmetic));
        let cold = trial.cold && roofs.is_none_or(|roofs| roofs.bound(trace.cost) == Bound::Memory);
        let timing = KernelTiming::planned(&case.name, trace.cost, &trace.chosen(), cold);
        let benchmark = async {
            let working_set = if cold { self.rig.working_set().await? } else { 0 };
            let effort = if roofs.is_some() { self.rig.full_effort() } else { self.rig.brief_effort() };
            Ok(bench_over(gpu, case, effort, working_set).await?)
        };
        let benchmark = benchmark.await;
        gpu.release_unused();
        match benchmark {
            Ok(benchmark) => Some(timing.timed(&benchmark, roofs)),
            Err(Halt::Failed(error)) => Some(timing.failed(&error)),
            Err(Halt::Interrupted | Halt::Unsupported(_)) => None,
        }
    }
}

impl fmt::Debug for Survey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Survey").field("probes", &self.probes).field("cases", &self.cases).finish_non_exhaustive()
    }
}
