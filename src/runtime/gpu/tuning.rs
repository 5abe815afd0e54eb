//! Which variants a handle takes, and searching for better ones when a class is first met.

use super::Gpu;
use crate::Result;
use crate::runtime::{Choice, Class};

impl Gpu {
    /// Which of `candidates` to take for `class` instead of the first, if any. It only looks them up.
    pub(crate) fn preferred_variant(&self, class: &Class, candidates: &[&'static str]) -> Option<usize> {
        match self.overrides().forced(class) {
            Some(forced) => candidates.iter().position(|&candidate| candidate == forced),
            // The winners are this adapter's, and say nothing of another's plans.
            None if self.overrides().capabilities.is_some() => None,
            None => self.context().winners.position(class, candidates),
        }
    }

    pub(crate) fn tunes_on_first_use(&self) -> bool {
        let overrides = self.overrides();
        self.context().search.is_some() && !overrides.is_dry() && overrides.capabilities.is_none()
    }

    /// Searches the first of a plan's `choices` whose class is new, and says whether there was one. The later choices
    /// may depend on its winner.
    pub(crate) fn tune_first_new(&self, choices: &[Choice]) -> bool {
        let Some(search) = self.context().search.filter(|_| self.tunes_on_first_use()) else { return false };
        let is_open =
            |choice: &&Choice| choice.candidates.len() > 1 && self.overrides().forced(&choice.class).is_none();
        let mut classes = choices.iter().filter(is_open).map(|choice| &choice.class);
        let Some(class) = classes.find(|class| self.context().winners.meet(class)) else { return false };
        if let Err(error) = self.outside_capture(|| search(self, class)) {
            log::warn!("tuning {class}: {error}");
        }
        true
    }

    /// Uses `variant` for `class` from now on, and saves it if there is a folder for that.
    #[doc(hidden)]
    pub fn keep_winner(&self, class: &Class, variant: &str) -> Result<()> {
        self.context().winners.keep(class, variant)
    }

    /// Fails if a winner could not be saved.
    pub(crate) fn check_tuning_file(&self) -> Result<()> {
        self.context().winners.check_writable()
    }

    /// The file that tuned kernels are saved in, whether or not it exists yet. A browser has none.
    pub fn tuning_file(&self) -> Option<&std::path::Path> {
        self.context().winners.file()
    }
}
