//! What `ridgepoint check` runs: the catalogue's check cases, each on every variant.

use std::collections::HashSet;

use super::{Case, PRESETS, Run, catalogue, runs};
use crate::runtime::{Capabilities, Kernel};
use crate::{Gpu, Result};

/// Which checks to run. The default is every case on every variant that the adapter's own plans can choose.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Keeps a run if the name of its case or of a variant contains one of these, in any case. Empty keeps all.
    pub names: Vec<String>,
    /// Keeps only the first run of each variant of each kernel.
    pub quick: bool,
    /// Adds the plans that other families of GPU would make within this adapter's limits.
    pub families: bool,
}

/// One run of one case.
pub struct Check {
    pub case: Case,
    /// The preset whose family made the plan, if it is not the adapter's own.
    pub planned_as: Option<&'static str>,
    /// The run, or why the case could not be planned.
    pub run: Result<Run>,
}

impl Check {
    pub fn variants(&self) -> Vec<&'static str> {
        self.run.as_ref().map(|run| run.trace.chosen()).unwrap_or_default()
    }

    /// Runs the case and holds its outputs to the twin's.
    pub async fn verify(&self) -> Result<()> {
        let gpu = &self.run.as_ref().map_err(Clone::clone)?.gpu;
        self.case.prepare(gpu)?.verify(gpu).await
    }

    fn is_named(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        self.case.name.to_lowercase().contains(&name) || self.variants().iter().any(|variant| variant.contains(&name))
    }
}

/// The checks that `selection` asks for on `gpu`.
pub fn checks_for(gpu: &Gpu, selection: &Selection) -> Vec<Check> {
    let mut handles = vec![(None, gpu.clone())];
    for preset in PRESETS.iter().filter(|_| selection.families) {
        let Capabilities { family, discrete, .. } = preset.capabilities;
        let capabilities = Capabilities { family, discrete, ..gpu.capabilities().clone() };
        if handles.iter().all(|(_, handle)| *handle.capabilities() != capabilities) {
            handles
                .push((Some(preset.name), gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities))));
        }
    }

    let mut checks = Vec::new();
    let mut coverage = Coverage::default();
    for case in catalogue::checks() {
        coverage.grids.clear();
        for &(planned_as, ref handle) in &handles {
            let planned =
                runs(handle, &case).map_or_else(|error| vec![Err(error)], |runs| runs.into_iter().map(Ok).collect());
            for run in planned {
                let check = Check { case: case.clone(), planned_as, run };
                let is_named = selection.names.is_empty() || selection.names.iter().any(|name| check.is_named(name));
                if is_named && coverage.is_widened_by(&check, selection.quick) {
                    checks.push(check);
                }
            }
        }
    }
    checks
}

/// What the checks so far have run, so that none only repeats another.
#[derive(Default)]
struct Coverage {
    /// Each shader file, with the variants that were chosen when it ran.
    variants: HashSet<(&'static str, Vec<&'static str>)>,
    kernels: HashSet<Kernel>,
    /// The plans of the current case.
    grids: HashSet<Vec<(Kernel, u32)>>,
}

impl Coverage {
    fn is_widened_by(&mut self, check: &Check, quick: bool) -> bool {
        let Ok(Run { variant, trace, .. }) = &check.run else { return true };
        let kernels = || trace.dispatches.iter().map(|dispatch| &dispatch.kernel);
        if quick {
            let chosen = trace.chosen();
            return kernels().filter(|kernel| self.variants.insert((kernel.name(), chosen.clone()))).count() > 0;
        }
        let new_kernels = kernels().filter(|&kernel| self.kernels.insert(kernel.clone())).count();
        // Another family's defaults all run. What it could be tuned to runs only where that is new code.
        if check.planned_as.is_some() && variant.is_some() && new_kernels == 0 {
            return false;
        }
        let grids = trace.dispatches.iter().map(|dispatch| (dispatch.kernel.clone(), dispatch.groups));
        self.grids.insert(grids.collect()) || check.planned_as.is_none()
    }
}
