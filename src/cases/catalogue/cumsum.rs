//! Cases for running sums.

use super::Recipe;
use super::reduce::wrapped;
use crate::DType;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::reduce as twin;

pub(super) const RECIPES: &[Recipe] = &[Recipe {
    operation: "cumsum",
    sizes: &["ROWS", "COLUMNS"],
    usual: &["16x4096"],
    build: |sizes, dtype| cumsum(Input::random(sizes, dtype), 1),
}];

pub fn cumsum(x: Input, axis: usize) -> Case {
    let (dtype, length) = (x.dtype(), x.shape()[axis]);
    let name = format!("cumsum {dtype} {:?} along {axis}", x.shape());
    let twin = move |x: &[_]| twin::along(&x[0], axis, length, twin::cumsum).map(|sum| wrapped(sum, dtype));
    Case::new(name, [x], move |x| x[0].cumsum(axis), twin).within(Tolerance::for_sum(length))
}

pub(super) fn checks() -> Vec<Case> {
    use DType::{F16, F32, I32};
    let infinite = Input::from_fn(&[600], F32, |i| if i == 301 { f64::INFINITY } else { 1.0 });
    vec![
        cumsum(Input::random(&[1, 150_000], F32), 1),
        cumsum(Input::random(&[5000, 3], F32), 0),
        cumsum(Input::uniform(&[11, 101], I32, -2e9, 2e9).arranged(Arrangement::Misaligned), 1),
        // A sum kept in f16 stops at 2048.
        cumsum(Input::constant(&[4096], F16, 1.0), 0).within(Tolerance::EXACT),
        // An element must not reach the sums before it, as it would if they were found by subtracting it.
        cumsum(infinite, 0).within(Tolerance::EXACT).testing_fast_math(),
    ]
}
