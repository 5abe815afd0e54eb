//! Listing the runs that put every kernel variant through a case.

use std::collections::HashSet;

use super::Case;
use crate::runtime::{Overrides, Trace};
use crate::{Gpu, Result};

/// One way to run a case.
pub struct Run {
    /// The variant that is forced, or `None` for the defaults.
    pub variant: Option<&'static str>,
    /// The handle that forces it.
    pub gpu: Gpu,
    pub trace: Trace,
}

impl Run {
    /// The run that takes `variant` at a choice that this run meets.
    fn branch(&self, case: &Case, variant: &'static str) -> Result<Self> {
        let force = |overrides: &mut Overrides| {
            // The choice may exist only because of the variant that is forced already.
            let forced = self.trace.choices.iter().filter(|choice| Some(choice.chosen) == self.variant);
            overrides.pinned.extend(forced.map(|choice| (choice.class.clone(), choice.chosen)));
            overrides.variant = Some(variant);
        };
        let gpu = self.gpu.with_overrides(force);
        Ok(Self { variant: Some(variant), trace: case.trace(&gpu)?, gpu })
    }

    fn decisions(&self) -> Vec<&'static str> {
        self.trace.choices.iter().map(|choice| choice.chosen).collect()
    }
}

/// The default run of `case` on `gpu`, and one for each other variant that its plans could choose there, including
/// those that only another variant's plan offers.
pub fn runs(gpu: &Gpu, case: &Case) -> Result<Vec<Run>> {
    let mut runs = vec![Run { variant: None, gpu: gpu.clone(), trace: case.trace(gpu)? }];
    let (mut tried, mut next) = (HashSet::new(), 0);
    while let Some(parent) = runs.get(next) {
        let candidates = parent.trace.choices.iter().flat_map(|choice| choice.candidates.iter().copied());
        let mut variants: Vec<_> = candidates.filter(|&variant| tried.insert(variant)).collect();
        variants.sort_unstable();
        for variant in variants {
            let run = runs[next].branch(case, variant)?;
            if runs.iter().all(|earlier| earlier.decisions() != run.decisions()) {
                runs.push(run);
            }
        }
        next += 1;
    }
    Ok(runs)
}
