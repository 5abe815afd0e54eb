//! How checks, benchmarks and the tuner change the operations on one handle, while they share its device.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;

use crate::Cost;
use crate::runtime::{Arithmetic, Capabilities, Class, Dispatch, Executor, Speedup};

/// One decision of a plan among kernel variants.
#[derive(Clone, Debug)]
pub struct Choice {
    pub class: Class,
    /// The variants that could have run, the default first.
    pub candidates: Vec<&'static str>,
    pub chosen: &'static str,
    /// The place in its plan of the first dispatch that follows from it.
    pub first_dispatch: usize,
}

/// What operations would have done, had they not been traced.
#[derive(Debug, Default)]
pub struct Trace {
    pub cost: Cost,
    pub choices: Vec<Choice>,
    pub dispatches: Vec<Dispatch<()>>,
}

impl Trace {
    /// The fastest that any of its kernels uses.
    pub fn arithmetic(&self) -> Arithmetic {
        let kernels: HashSet<_> = self.dispatches.iter().map(|dispatch| &dispatch.kernel).collect();
        kernels.into_iter().map(|kernel| kernel.arithmetic()).max().unwrap_or_default()
    }

    /// The variants that were chosen, each once.
    pub fn chosen(&self) -> Vec<&'static str> {
        let mut chosen: Vec<_> = self.choices.iter().map(|choice| choice.chosen).collect();
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}

/// Overrides that apply to a [`Gpu`](crate::Gpu) handle and to the tensors made with it.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Plans for these instead of the device's own. To run the plans, they must be within the device's.
    pub capabilities: Option<Capabilities>,
    /// Cuts work into submissions as if this had been learnt.
    pub speedup: Option<Speedup>,
    /// Takes this variant wherever it is a candidate.
    pub variant: Option<&'static str>,
    /// Takes these variants for these classes, ahead of `variant`. One variant can open a choice among others.
    pub pinned: Vec<(Class, &'static str)>,
    /// Fills outputs and scratch memory with NaN bits first, and puts a margin of them around each output.
    pub poison: bool,
    /// Runs the kernels that plans choose and no others: one that does not compile is an error, and nothing is self-tested.
    pub is_strict: bool,
    /// Drops every dispatch, as a driver does when its watchdog fires.
    pub skip_dispatches: bool,
    /// Records without waiting for a device that has fallen behind.
    pub never_waits: bool,
    /// Only plans: work is noted here, nothing runs, and tensors of any size take no memory.
    pub trace: Option<Arc<Mutex<Trace>>>,
    /// Holds the tensors and runs the work in the device's stead, unless it is traced.
    pub executor: Option<Arc<dyn Executor>>,
}

impl Overrides {
    /// The variant that is forced on `class`, if any.
    pub(crate) fn forced(&self, class: &Class) -> Option<&'static str> {
        self.pinned.iter().find(|pin| pin.0 == *class).map(|pin| pin.1).or(self.variant)
    }

    /// Whether a call on this handle may become other work than on a plain one.
    pub(crate) fn changes_plans(&self) -> bool {
        self.capabilities.is_some() || self.variant.is_some() || !self.pinned.is_empty() || self.is_diverted()
    }

    /// Whether its work never reaches the device.
    pub(crate) fn is_diverted(&self) -> bool {
        self.skip_dispatches || self.trace.is_some() || self.executor.is_some()
    }

    pub(crate) fn is_dry(&self) -> bool {
        self.trace.is_some()
    }
}
