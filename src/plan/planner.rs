//! What an operation plans with: capabilities, scratch memory, and the choice among variants.

use smallvec::SmallVec;

use super::{Operand, Step};
use crate::DType;
use crate::runtime::{Capabilities, Choice, Class, Dispatch, Suspect};
use crate::tensor::Layout;

/// One way to run an operation. Tuning caches store its name, which no other variant in the crate has.
#[derive(Debug)]
pub struct Variant<T> {
    pub name: &'static str,
    pub settings: T,
}

impl<T> Variant<T> {
    pub const fn new(name: &'static str, settings: T) -> Self {
        Self { name, settings }
    }
}

/// An operation's dispatches. They name buffers by slot: the call's tensors first, and then scratch.
#[derive(Debug, Default)]
pub struct Plan {
    pub dispatches: Vec<Dispatch<usize>>,
    pub scratch_bytes: Vec<u64>,
    pub choices: Vec<Choice>,
    /// What must pass a self-test before the plan runs.
    pub suspects: Vec<Suspect>,
}

/// Which of a class's candidates to take instead of the default, if any.
type Preference<'a> = dyn Fn(&Class, &[&'static str]) -> Option<usize> + 'a;

/// Builds a [`Plan`].
pub struct Planner<'a> {
    pub operation: &'static str,
    pub capabilities: &'a Capabilities,
    preferred: &'a Preference<'a>,
    /// Whether the plan keeps its choices and the names of its parameters, for a trace or the tuner.
    pub(super) notes_choices: bool,
    tensor_slots: usize,
    scratch_in_use: usize,
    pub(super) plan: Plan,
}

impl<'a> Planner<'a> {
    /// A planner for a call with `tensor_slots` tensors.
    pub fn new(
        operation: &'static str,
        capabilities: &'a Capabilities,
        tensor_slots: usize,
        preferred: &'a Preference<'a>,
        notes_choices: bool,
    ) -> Self {
        Self {
            operation,
            capabilities,
            preferred,
            notes_choices,
            tensor_slots,
            scratch_in_use: 0,
            plan: Plan::default(),
        }
    }

    /// Starts a dispatch of the kernel in `shaders/{kernel}.wgsl`.
    pub fn step(&mut self, kernel: &'static str) -> Step<'_, 'a> {
        Step::new(self, kernel)
    }

    /// Picks the forced or tuned variant if it is `usable`, and else the first usable one named in `defaults`.
    ///
    /// `usable` must hold a variant to the capabilities and the operands, and accept the last of `defaults`.
    pub fn choose<T>(
        &mut self,
        class: Class,
        variants: &'static [Variant<T>],
        usable: impl Fn(&T) -> bool,
        defaults: &[&str],
    ) -> &'static T {
        self.choose_fitted(class, variants, |settings| usable(settings).then_some(settings), defaults)
    }

    /// Like [`choose`](Self::choose), among the variants that `fit` makes something of. It returns that.
    pub fn choose_fitted<T: 'static, F>(
        &mut self,
        class: Class,
        variants: impl IntoIterator<Item = &'static Variant<T>>,
        fit: impl Fn(&'static T) -> Option<F>,
        defaults: &[&str],
    ) -> F {
        let usable = variants.into_iter().filter(|variant| fit(&variant.settings).is_some());
        let mut candidates: SmallVec<[_; 16]> = usable.collect();
        candidates.sort_by_key(|variant| defaults.iter().position(|&name| name == variant.name).unwrap_or(usize::MAX));
        debug_assert!(defaults.contains(&candidates[0].name), "none of {defaults:?} is usable for {class}");
        let names: SmallVec<[_; 16]> = candidates.iter().map(|variant| variant.name).collect();
        let chosen = candidates[(self.preferred)(&class, &names).unwrap_or(0)];
        if self.notes_choices {
            let first_dispatch = self.plan.dispatches.len();
            self.plan.choices.push(Choice { class, candidates: names.to_vec(), chosen: chosen.name, first_dispatch });
        }
        fit(&chosen.settings).expect("it was usable a moment ago")
    }

    /// Says that the plan relies on `suspect`.
    pub fn rely_on(&mut self, suspect: Suspect) {
        self.plan.suspects.push(suspect);
    }

    /// Whether a hot loop may leave the subnormal f16 values within `dtypes` to the driver, which saves it work. Those of
    /// a block's scale or of E4M3 are far too large a part of their tensor to lose.
    pub fn trusts_subnormals(&mut self, dtypes: &[DType]) -> bool {
        let has_some = dtypes.iter().any(|&dtype| dtype.is_block() || dtype == DType::F8E4M3);
        let trusts = has_some && !self.capabilities.workarounds.exact_subnormals;
        self.plan.suspects.extend(trusts.then_some(Suspect::Subnormals));
        trusts
    }

    /// A row-major operand with undefined contents, which lasts until the enclosing [`scoped`](Self::scoped) ends.
    pub fn scratch(&mut self, shape: &[usize], dtype: DType) -> Operand {
        let layout = Layout::contiguous(shape);
        let (index, bytes) = (self.scratch_in_use, dtype.bytes_for(layout.len()));
        match self.plan.scratch_bytes.get_mut(index) {
            Some(reused) => *reused = bytes.max(*reused),
            None => self.plan.scratch_bytes.push(bytes),
        }
        self.scratch_in_use += 1;
        Operand::new(self.tensor_slots + index, dtype, layout)
    }

    /// Runs `plan`, and then lets later steps reuse the scratch that it took.
    pub fn scoped<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        let in_use = self.scratch_in_use;
        let outcome = plan(self);
        self.scratch_in_use = in_use;
        outcome
    }

    /// Compiles the kernels of `plan` and takes its scratch, but runs none of it.
    pub fn only_prepare<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.plan.dispatches.len();
        let outcome = plan(self);
        self.plan.dispatches[first..].iter_mut().for_each(|dispatch| dispatch.groups = 0);
        outcome
    }

    pub fn finish(self) -> Plan {
        self.plan
    }
}
