//! How much faster than a slow device of its kind this one has shown itself to be.

use crate::Cost;
use crate::runtime::Capabilities;

/// A factor on the arithmetic rate by which work is cut into submissions. It is a power of two, so that a device has
/// few ways to cut one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Speedup(pub(crate) u32);

impl Speedup {
    /// For a device of which nothing has been learnt.
    pub const NONE: Self = Self(1);

    /// The next kernel may be this many times slower than those that were timed, and still end in time.
    const MARGIN: f64 = 5.0;
    /// Beyond this, submissions are too few to matter.
    const MOST: f64 = 16.0;

    /// What may be assumed of a device that has sustained `flops_per_s`.
    pub fn shown_by(flops_per_s: f64, capabilities: &Capabilities) -> Self {
        let factor = flops_per_s / Self::MARGIN / capabilities.heuristics().slow_flops_per_s;
        Self(1 << (factor.min(Self::MOST) as u32).max(1).ilog2())
    }

    /// How long `cost` may take. No laptop's memory is ten times as fast as a slow one's, so only arithmetic gains.
    pub fn estimated_seconds(self, cost: Cost, capabilities: &Capabilities) -> f64 {
        capabilities.estimated_seconds(Cost::new(cost.flops() / f64::from(self.0), cost.bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_device_far_faster_than_assumed_is_trusted_with_more() {
        let rates = [0.0, 1e9, 0.9e12, 1e12, 5.5e12, 1e15, f64::INFINITY];
        assert_eq!(rates.map(|rate| Speedup::shown_by(rate, &Capabilities::WEBGPU).0), [1, 1, 1, 2, 8, 16, 16]);
    }
}
