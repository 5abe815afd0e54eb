//! Trusting a device's matrix units only once they have given a known answer. A browser offers none.

use super::Gpu;
use crate::runtime::Capabilities;
use crate::{Error, Result};

impl Gpu {
    /// Whether a plan that uses matrix units may run. The first call decides that by `test`, and if that fails, later
    /// plans go without them. Checks and the tuner need no test, since they verify every result.
    pub(crate) fn trusts_matrix_units(&self, test: fn(&Self) -> Result<()>) -> Result<bool> {
        let (tested, overrides) = (&self.context().self_tested, self.overrides());
        if overrides.is_strict || overrides.changes_plans() {
            return Ok(true);
        }
        if tested.get().is_none() {
            // A failure of the caller's own work is not the test's.
            self.flush_recorded()?;
        }
        let reduced = tested.get_or_init(|| {
            let error = self.outside_capture(|| test(self)).err()?;
            if !matches!(error, Error::DeviceLost { .. }) {
                log::warn!("turning matrix units off on {}, since their self-test failed: {error}", self.adapter());
            }
            Some(Capabilities { matrix_tile: None, ..self.adapter().capabilities().clone() })
        });
        self.check_alive().map(|()| reduced.is_none())
    }
}
