//! Whether two views share a byte. Comparing their ranges would not do, since views may interleave.

use std::collections::BTreeMap;

use super::Tensor;

/// A step in bytes, and the fewest and the most times that it can be taken. The second view's count as negative.
type Term = (i64, (i64, i64));

impl Tensor {
    /// Both are of plain dtypes.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        if !self.buffer().is(other.buffer()) || self.is_empty() || other.is_empty() {
            return false;
        }
        let (mut terms, mut distance) = (BTreeMap::<i64, (i64, i64)>::new(), 0);
        for (view, sign) in [(self, 1), (other, -1)] {
            let bytes = view.dtype().block_bytes();
            distance -= sign * (view.layout().offset * bytes) as i64;
            let axes = view.layout().axes().map(|(size, stride)| (size, stride * bytes)).chain([(bytes, 1)]);
            for (size, step) in axes.filter(|&(size, step)| size > 1 && step > 0) {
                let (fewest, most) = terms.entry(step as i64).or_default();
                *if sign > 0 { most } else { fewest } += sign * (size as i64 - 1);
            }
        }
        reaches(&terms.into_iter().collect::<Vec<_>>(), distance)
    }
}

/// Whether steps of `terms`, the longest last, add up to `distance`. The shorter ones leave the longest little choice.
fn reaches(terms: &[Term], distance: i64) -> bool {
    let Some((&(step, (fewest, most)), shorter)) = terms.split_last() else { return distance == 0 };
    let (back, forward) =
        shorter.iter().fold((0, 0), |(back, forward), (step, times)| (back + step * times.0, forward + step * times.1));
    let times =
        fewest.max((distance - forward + step - 1).div_euclid(step))..=most.min((distance - back).div_euclid(step));
    times.into_iter().any(|times| reaches(shorter, distance - times * step))
}
