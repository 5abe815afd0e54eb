//! Cases for the operations that only move elements: gather, concatenation and tiled transposes.

use super::Recipe;
use super::copy::copy_into;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::rearrange as twin;
use crate::{DType, Tensor};

pub(super) const RECIPES: &[Recipe] = &[
    Recipe {
        operation: "transpose",
        sizes: &["ROWS", "COLUMNS"],
        usual: &["4096x4096"],
        build: |sizes, dtype| transpose(Input::random(sizes, dtype)),
    },
    Recipe {
        operation: "gather",
        sizes: &["INDICES", "ROWS", "COLUMNS"],
        usual: &[],
        build: |sizes, dtype| {
            gather(Input::random(&sizes[1..], dtype), Input::uniform(&sizes[..1], DType::U32, 0.0, sizes[1] as f64))
        },
    },
    Recipe {
        operation: "concat",
        sizes: &["ROWS", "COLUMNS"],
        usual: &[],
        build: |sizes, dtype| concat(vec![Input::random(sizes, dtype); 2], 1),
    },
];

/// A row-major copy of a matrix's transpose.
pub fn transpose(x: Input) -> Case {
    let name = format!("transpose {} {:?}", x.dtype(), x.shape());
    Case::new(name, [x], |x| x[0].transpose(0, 1)?.copy(), |x| x[0].transpose(0, 1)).within(Tolerance::EXACT)
}

pub fn gather(table: Input, indices: Input) -> Case {
    let name = format!("gather {} {:?} by {} {:?}", table.dtype(), table.shape(), indices.dtype(), indices.shape());
    let tolerance = if table.dtype().is_block() { Tolerance::F32 } else { Tolerance::EXACT };
    Case::new(name, [table, indices], |x| x[0].gather(&x[1]), |x| twin::gather(&x[0], &x[1])).within(tolerance)
}

pub fn concat(parts: Vec<Input>, axis: usize) -> Case {
    let shapes: Vec<_> = parts.iter().map(Input::shape).collect();
    let name = format!("concat {} {shapes:?} along {axis}", parts[0].dtype());
    let operation = move |x: &[Tensor]| Tensor::concat(&x.iter().collect::<Vec<_>>(), axis);
    Case::new(name, parts, operation, move |x| twin::concat(x, axis)).within(Tolerance::EXACT)
}

pub(super) fn checks() -> Vec<Case> {
    use Arrangement::{Misaligned, Padded, Reversed, Transposed};
    use DType::{BF16, F16, F32, I32, U32};
    let mut cases = vec![
        // Neighbours in a vector come from different invocations here, which Metal has mixed up.
        transpose(Input::from_fn(&[33, 35], F32, |number| number as f64)),
        copy_into(Input::random(&[2, 72, 132], F32).arranged(Transposed), F16, Padded).named("transpose f32 into f16"),
        concat(vec![Input::random(&[3, 5], F16), Input::random(&[3, 0], F16), Input::random(&[3, 2], F16)], 1),
    ];
    let stray = Input::list(U32, &[4.0, 0.0, 5.0, 4.0, 2f64.powi(31), u32::MAX.into(), 1.0]);
    cases.push(gather(Input::random(&[5, 8], BF16).arranged(Padded), stray.clone()));
    cases.push(gather(Input::random(&[5, 3, 7], F16).arranged(Reversed), Input::uniform(&[4, 5], I32, -2.0, 7.0)));
    for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_block()) {
        cases.push(gather(Input::random(&[5, 3 * dtype.block_values()], dtype).arranged(Misaligned), stray.clone()));
    }
    cases
}
