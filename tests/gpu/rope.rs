//! Rotary embedding on any views.

use DType::{BF16, F16, F32, U32};
use RopeLayout::{Halves, Interleaved};
use proptest::prelude::*;
use proptest::sample::select;
use ridgepoint::internal::cases::Input;
use ridgepoint::internal::cases::catalogue::rope::{append_rotated, rope};
use ridgepoint::{DType, Error, KvCache, RopeLayout, Tensor};

use crate::support::{arrangement, assert_refused, assert_some_variant_matches_twin, gpu, gpu_binding, seeded, size};

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    #[ignore = "slow"]
    fn rotations_match_their_twins(
        rows in prop::collection::vec(size(7), 0..=4),
        (pairs, unrotated) in (size(20), prop_oneof![Just(0), size(8)]),
        (shared_axes, layout) in (0..=4usize, select(&[Halves, Interleaved][..])),
        (dtype, table_dtype) in (select(&[F32, F16, BF16][..]), select(&[F32, F16][..])),
        (stored, table_stored) in (arrangement(), arrangement()), lowered: bool, pick: usize,
    ) {
        let x = Input::random(&[&rows[..], &[2 * pairs + unrotated]].concat(), dtype).arranged(stored);
        let table_shape = [&rows[shared_axes.min(rows.len())..], &[pairs]].concat();
        let case = rope(x, Input::random(&table_shape, table_dtype).arranged(table_stored), layout);
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }

    #[test]
    #[ignore = "slow"]
    fn rotations_into_a_cache_match_their_twins(
        (batch, kv_heads, group, tokens) in (1..3usize, 1..4usize, 1..4usize, size(5)),
        (pairs, unrotated) in (size(12), prop_oneof![3 => Just(0), 1 => size(8)]),
        (layout, cache_dtype) in (select(&[Halves, Interleaved][..]), select(&[F32, F16, BF16][..])),
        (stored, cache_stored) in (arrangement(), arrangement()), lowered in prop::bool::weighted(0.25), pick: usize,
    ) {
        let shape = |heads| [batch, heads, tokens, 2 * pairs + unrotated];
        let [queries, new] = [kv_heads * group, kv_heads].map(|heads| Input::random(&shape(heads), F32).arranged(stored));
        let cache = Input::poisoned(&shape(kv_heads), cache_dtype).arranged(cache_stored);
        let case = append_rotated(queries, new, Input::random(&[tokens, pairs], F32), cache, layout);
        assert_some_variant_matches_twin(&gpu_binding(lowered, 1000), &case, pick);
    }
}

#[test]
fn a_cache_may_keep_keys_and_values_in_one_buffer_and_is_unchanged_by_a_refusal() -> ridgepoint::Result<()> {
    let both = Tensor::zeros(gpu(), &[2, 1, 2, 2], F32)?;
    let mut cache = KvCache::from_tensors(both.narrow(0, 0, 1)?, both.narrow(0, 1, 1)?)?;
    let x = Tensor::from_slice(gpu(), &[1, 1, 1, 2], &[1.0f32, 2.0])?;
    let (cos, sin) = (Tensor::zeros(gpu(), &[1], F32)?, Tensor::full(gpu(), &[1], 1.0, F32)?);
    let flat = x.reshape(&[2])?;
    assert_refused(cache.append_rotated(&flat, &x, &x, &cos, &sin, Halves), &["append_rotated", "queries [batch"]);
    assert_refused(cache.append_rotated(&x, &x, &x, &flat, &flat, Halves), &["append_rotated", "half"]);
    assert_eq!(cache.append_rotated(&x, &x, &x, &cos, &sin, Halves)?.to_vec::<f32>()?, [-2.0, 1.0]);
    assert_eq!((cache.len(), both.to_vec::<f32>()?), (1, vec![-2.0, 1.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0]));
    Ok(())
}

#[test]
fn a_quarter_turn_shows_which_elements_pair_up() {
    let x = Tensor::from_slice(gpu(), &[5], &[1.0f32, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let [cos, sin] = [0.0, 1.0].map(|value| Tensor::full(gpu(), &[2], value, F32).unwrap());
    let turned = |layout| x.rope(&cos, &sin, layout).unwrap().to_vec::<f32>().unwrap();
    assert_eq!(turned(Halves), [-3.0, -4.0, 1.0, 2.0, 5.0]);
    assert_eq!(turned(Interleaved), [-2.0, 1.0, -4.0, 3.0, 5.0]);
}

#[test]
fn tables_stay_exact_far_into_a_context() {
    let (cos, sin) = Tensor::rope_tables(gpu(), 131_072, 4, 10_000.0).unwrap();
    let last_row = |table: Tensor| table.narrow(0, 131_071, 1).unwrap().to_vec::<f32>().unwrap();
    let angles = [131_071.0f64, 1310.71];
    assert_eq!(last_row(cos), angles.map(|angle| angle.cos() as f32));
    assert_eq!(last_row(sin), angles.map(|angle| angle.sin() as f32));
    assert_eq!(Tensor::rope_tables(gpu(), 0, 8, 10.0).unwrap().0.shape(), [0, 4]);
}

#[test]
fn wrong_arguments_are_refused_by_name() {
    let of = |shape: &[usize], dtype| Tensor::zeros(gpu(), shape, dtype).unwrap();
    let (x, table) = (of(&[3, 8], F32), of(&[3, 4], F32));
    assert_refused(x.rope(&x, &x, Halves), &["rope", "half"]);
    assert_refused(x.rope(&table, &of(&[3, 1], F32), Halves), &["rope", "same last axis"]);
    assert_refused(of(&[], F32).rope(&table, &table, Halves), &["rope", "f32 []"]);
    assert_refused(x.rope(&of(&[2, 4], F32), &table, Halves), &["rope", "broadcasts to [3, 4]"]);
    assert_refused(of(&[3, 8], U32).rope(&table, &table, Halves), &["rope", "float"]);
    for (size, base) in [(7, 10.0), (8, 0.0), (8, f32::NAN)] {
        assert_refused(Tensor::rope_tables(gpu(), 4, size, base), &["rope_tables", "even size"]);
    }
    assert!(matches!(Tensor::rope_tables(gpu(), usize::MAX, 64, 10.0), Err(Error::LimitExceeded { .. })));
}
