//! Tuning cases within a time budget.

use std::time::Duration;

use web_time::Instant;

use super::search::{Tuned, search};
use crate::cases::{Observer, Progress, Trial, catalogue};
use crate::runtime::Choice;
use crate::{Gpu, Result};

/// Searches the kernel variants on this device, and saves the fastest whose results are right.
///
/// Later operations on shapes of the same class use the winners, on this [`Gpu`] and on any that opens the same
/// adapter, unless it has [`Tuning::Off`](crate::Tuning::Off).
///
/// ```
/// use std::time::Duration;
/// use ridgepoint::{Gpu, Tuner};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let gpu = Gpu::builder().tuning_folder(folder.path()).build()?;
/// for tuned in Tuner::new(&gpu).case("linear:1x256x256:f16").budget(Duration::from_secs(1)).run()? {
///     println!("{} runs best as {}", tuned.class(), tuned.variant());
/// }
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a tuner does nothing until it is run"]
pub struct Tuner<'a> {
    gpu: Gpu,
    cases: Vec<String>,
    trials: Vec<Trial>,
    budget: Duration,
    must_save: bool,
    observer: Observer<'a>,
}

impl<'a> Tuner<'a> {
    /// A tuner for some common shapes of the main operations, with a budget of two minutes.
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            cases: Vec::new(),
            trials: Vec::new(),
            budget: Duration::from_secs(120),
            must_save: false,
            observer: Observer::new(|_| ()),
        }
    }

    /// Adds a case to tune instead of the usual ones, named as for `ridgepoint bench`: `matmul:1024x1024x1024`.
    pub fn case(mut self, name: impl Into<String>) -> Self {
        self.cases.push(name.into());
        self
    }

    /// Tunes `trials` instead of the usual cases.
    #[doc(hidden)]
    pub fn trials(self, trials: Vec<Trial>) -> Self {
        Self { trials, ..self }
    }

    /// The time to share among the cases. The trial under way when it ends is finished.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// Makes a cache that cannot be written an error, which is found before the search if it can be.
    #[doc(hidden)]
    pub fn must_save(self) -> Self {
        Self { must_save: true, ..self }
    }

    /// Calls `report` before each trial.
    pub fn on_progress(self, report: impl FnMut(&Progress) + Send + 'a) -> Self {
        Self { observer: Observer::new(report), ..self }
    }

    /// Searches, and returns the winner for each class that the budget reached. Each is saved as it is found; if
    /// the cache cannot be written, a warning is logged and the winners last as long as the `Gpu`.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn run(self) -> Result<Vec<Tuned>> {
        pollster::block_on(self.run_async())
    }

    /// The async form of `run`.
    pub async fn run_async(self) -> Result<Vec<Tuned>> {
        self.gpu.clone().outside_capture_async(self.search_all()).await
    }

    async fn search_all(mut self) -> Result<Vec<Tuned>> {
        let start = Instant::now();
        let searches = self.searches()?;
        if self.must_save {
            self.gpu.check_tuning_file()?;
        }
        let steps = searches.iter().map(|(_, choice)| choice.candidates.len()).sum();
        let mut results = Vec::new();
        for (trial, choice) in &searches {
            let left = self.budget.saturating_sub(start.elapsed());
            if left.is_zero() && !results.is_empty() {
                log::warn!("the time ran out with {} of {} classes tuned", results.len(), searches.len());
                break;
            }
            let deadline = Instant::now().checked_add(left / (searches.len() - results.len()) as u32);
            let mut starting = |variant| self.observer.begin(format!("{} as {variant}", trial.case.name), steps);
            let tuned = search(&self.gpu, trial, choice, deadline, &mut starting).await?;
            match self.gpu.keep_winner(&choice.class, tuned.variant) {
                Err(error) if !self.must_save => log::warn!("{error}"),
                saved => saved?,
            }
            results.push(tuned);
            self.gpu.release_unused();
        }
        Ok(results)
    }

    /// Each class in which the cases have a choice, with the first case that meets it.
    fn searches(&self) -> Result<Vec<(Trial, Choice)>> {
        let has_none = self.cases.is_empty() && self.trials.is_empty();
        let names = if has_none { catalogue::usual().collect() } else { self.cases.clone() };
        let named = names.iter().map(|name| catalogue::parse(name).map(Trial::from));
        let mut searches: Vec<(Trial, Choice)> = Vec::new();
        for trial in named.chain(self.trials.iter().cloned().map(Ok)) {
            let trial = trial?;
            for choice in trial.case.trace(&self.gpu)?.choices {
                if choice.candidates.len() > 1 && searches.iter().all(|(_, other)| other.class != choice.class) {
                    searches.push((trial.clone(), choice));
                }
            }
        }
        Ok(searches)
    }
}
