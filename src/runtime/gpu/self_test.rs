//! Relying on what drivers are known to get wrong only once this one has given a known answer. A browser cannot wait for
//! that, so it gets no matrix units, always works around subnormals, and takes integer dots on trust.

use std::sync::OnceLock;

use super::Gpu;
use crate::Result;
use crate::runtime::{Capabilities, Suspect};

/// Whether each suspect passed its test, and the capabilities that follow.
pub(super) struct SelfTests {
    passed: [OnceLock<bool>; Suspect::COUNT],
    /// For each set of failures, with a bit for each suspect.
    capabilities: [Capabilities; 1 << Suspect::COUNT],
}

impl SelfTests {
    pub fn new(offered: &Capabilities, are_skipped: bool) -> Self {
        let after = |failures: usize| {
            let (has_failed, mut left) = (|suspect: Suspect| failures >> suspect as usize & 1 == 1, offered.clone());
            left.matrix_tile.take_if(|_| has_failed(Suspect::MatrixUnits));
            left.workarounds.exact_subnormals |= has_failed(Suspect::Subnormals);
            left.integer_dots &= !has_failed(Suspect::IntegerDots);
            left
        };
        let passed = [(); Suspect::COUNT].map(|()| if are_skipped { true.into() } else { OnceLock::new() });
        Self { passed, capabilities: std::array::from_fn(after) }
    }

    pub fn failures(&self) -> usize {
        self.passed.iter().rfold(0, |bits, passed| bits << 1 | usize::from(passed.get() == Some(&false)))
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities[self.failures()]
    }
}

impl Gpu {
    /// Whether a plan that relies on `suspect` may run. The first call decides that by `test`, and if that fails, later
    /// plans go without it.
    #[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "nothing can be tested there"))]
    pub(crate) fn trusts(&self, suspect: Suspect, test: impl FnOnce(&Self) -> Result<()>) -> Result<bool> {
        let (passed, overrides) = (&self.context().self_tests.passed[suspect as usize], self.overrides());
        // Checks must show a miscompiled kernel. A driver may flush subnormals, so they test what users would then get.
        let is_exempt = match suspect {
            Suspect::MatrixUnits | Suspect::IntegerDots => overrides.is_strict || overrides.changes_plans(),
            Suspect::Subnormals => overrides.is_diverted() || overrides.capabilities.is_some(),
        };
        if is_exempt {
            return Ok(true);
        }
        if passed.get().is_none() {
            // A failure of the caller's own work is not the test's.
            self.flush_recorded()?;
        }
        let plain = Self { context: self.context.clone(), overrides: Default::default() };
        let has_passed = *passed.get_or_init(|| {
            let outcome = self.outside_capture(|| test(&plain));
            if let (Err(error), Ok(())) = (&outcome, self.check_alive()) {
                log::warn!("{} on {}, since a self-test failed: {error}", suspect.remedy(), self.adapter());
            }
            outcome.is_ok()
        });
        self.check_alive().map(|()| has_passed)
    }
}
