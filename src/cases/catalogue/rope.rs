//! Cases for rotary embedding.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input};
use crate::reference::{Array, rope as twin};
use crate::{DType, KvCache, RopeLayout, Tensor};

pub(super) const RECIPES: &[Recipe] = &[Recipe {
    operation: "rope",
    sizes: &["HEADS", "TOKENS", "HEAD_SIZE"],
    usual: &[],
    build: |sizes, dtype| {
        rope(Input::random(sizes, dtype), Input::random(&[sizes[1], sizes[2] / 2], DType::F32), RopeLayout::Halves)
    },
}];

/// `table` describes both `cos` and `sin`, which draw their own random values.
pub fn rope(x: Input, table: Input, layout: RopeLayout) -> Case {
    let name = format!("rope {layout:?} {} {:?} by {} {:?}", x.dtype(), x.shape(), table.dtype(), table.shape());
    let inputs = [x, table.clone(), table];
    Case::new(name, inputs, move |x| x[0].rope(&x[1], &x[2], layout), move |x| twin::rope(&x[0], &x[1], &x[2], layout))
}

/// A call of `KvCache::append_rotated` that fills the cache. `cache` describes the storage of both keys and values.
pub fn append_rotated(queries: Input, new: Input, table: Input, cache: Input, layout: RopeLayout) -> Case {
    let name = format!("rope {layout:?} {:?} into a cache of {} {:?}", queries.shape(), cache.dtype(), cache.shape());
    let inputs = [queries, new.clone(), new, table.clone(), table, cache.clone(), cache];
    let operation = move |x: &[Tensor]| {
        let mut cache = KvCache::from_tensors(x[5].clone(), x[6].clone())?;
        Ok(vec![cache.append_rotated(&x[0], &x[1], &x[2], &x[3], &x[4], layout)?, cache.keys(), cache.values()])
    };
    Case::with_outputs(name, inputs, operation, move |x| {
        let rotated = |input: &Array| twin::rope(input, &x[3], &x[4], layout).into();
        vec![rotated(&x[0]), rotated(&x[1]), x[2].clone().into()]
    })
}

pub(super) fn checks() -> Vec<Case> {
    use DType::{F16, F32};
    let cases = [RopeLayout::Halves, RopeLayout::Interleaved].map(|layout| {
        let odd_view = Input::random(&[2, 3, 5, 13], F16).arranged(Arrangement::Reversed);
        let cached = |d: usize, pairs: usize| {
            let [queries, new] = [6, 2].map(|heads| Input::random(&[2, heads, 3, d], F32));
            let cache = Input::poisoned(new.shape(), F16).arranged(Arrangement::Padded);
            append_rotated(queries, new, Input::random(&[3, pairs], F32), cache, layout)
        };
        [
            if layout == RopeLayout::Halves { cached(16, 8) } else { cached(10, 5) },
            rope(Input::random(&[2, 3, 5, 16], F32), Input::random(&[5, 8], F32), layout),
            rope(odd_view, Input::random(&[2, 1, 5, 5], F32), layout),
        ]
    });
    cases.concat()
}
