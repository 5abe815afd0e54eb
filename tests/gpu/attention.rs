//! Attention and the KV cache.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::{option, sample};
use ridgepoint::internal::cases::catalogue::attention::{Outputs, Setup, one_batch, queries};
use ridgepoint::internal::cases::{Arrangement, Input, runs};
use ridgepoint::internal::reference::attention::Options;
use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::{Attention, DType, Error, Gpu, KvCache, Precision, Result, Tensor};

use crate::support::{
    arrangement, assert_matches_twin, assert_some_variant_matches_twin, gpu, gpu_with, seeded, size, untuned,
};

fn float_dtype() -> impl Strategy<Value = DType> + Clone {
    sample::select(&[DType::F32, DType::F32, DType::F16, DType::BF16, DType::F8E4M3][..])
}

fn options() -> impl Strategy<Value = Options> {
    let side = || prop_oneof![4 => 0..40usize, 1 => Just(usize::MAX), 1 => Just(usize::MAX - 1)];
    let offset = prop_oneof![8 => -20..60isize, 1 => sample::select(&[isize::MIN, isize::MAX, 1 << 32][..])];
    let scalars = (option::of(-0.4..0.4f32), option::weighted(0.3, 0.5..30f32));
    (any::<bool>(), option::weighted(0.3, offset), option::weighted(0.4, (side(), side())), scalars).prop_map(
        |(causal, query_offset, window, (scale, softcap))| Options { causal, query_offset, window, scale, softcap },
    )
}

fn head_size(sizes: RangeInclusive<usize>) -> impl Strategy<Value = usize> {
    size(*sizes.end()).prop_map(move |size| size.max(*sizes.start()))
}

prop_compose! {
    /// A call with any options, views and dtypes.
    fn setup(max_queries: usize, max_keys: usize, head_sizes: RangeInclusive<usize>)(
        (batch, kv_heads, group) in (prop_oneof![1 => Just(0), 20 => 1..=2usize], 1..=2usize, 1..=3usize),
        (count, keys) in (size(max_queries), size(max_keys)),
        (head, value) in (head_size(head_sizes.clone()), head_size(head_sizes)),
        dtypes in prop_oneof![2 => prop::array::uniform3(float_dtype()), 1 => Just([DType::F16; 3])],
        views in prop::array::uniform5(arrangement()),
        mask in option::of((prop_oneof![Just(DType::Bool), float_dtype()], any::<[bool; 4]>(), 0..=2usize)),
        lengths in option::of(any::<bool>()),
        sinks in option::weighted(0.3, float_dtype()),
        options in options(),
        outputs in prop_oneof![
            Just(Outputs::Plain),
            Just(Outputs::WithLse),
            (float_dtype(), arrangement()).prop_map(|(dtype, view)| Outputs::Into(dtype, view)),
        ],
    ) -> Setup {
        let heads = kv_heads * group;
        let mask = mask.map(|(dtype, repeats, dropped)| {
            let sizes = [batch, heads, count, keys].into_iter().zip(repeats);
            let shape: Vec<_> = sizes.map(|(size, repeats)| if repeats { 1 } else { size }).skip(dropped).collect();
            Input::random(&shape, dtype).arranged(views[3])
        });
        let length_input = || Input::uniform(&[batch], DType::U32, 0.0, 1.2 * keys as f64 + 2.0).arranged(views[4]);
        Setup {
            q: queries(&[batch, heads, count, head], dtypes[0]).arranged(views[0]),
            k: Input::random(&[batch, kv_heads, keys, head], dtypes[1]).arranged(views[1]),
            v: Input::random(&[batch, kv_heads, keys, value], dtypes[2]).arranged(views[2]),
            mask,
            key_lengths: (lengths == Some(false)).then(length_input),
            cache_lengths: (lengths == Some(true)).then(length_input),
            sinks: sinks.map(|dtype| Input::random(&[heads], dtype).arranged(views[4])),
            pages: None,
            options,
            precision: Precision::Full,
            outputs,
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    #[ignore = "slow"]
    fn every_option_matches_the_twin(setup in setup(70, 150, 1..=20), pick: usize) {
        assert_some_variant_matches_twin(gpu(), &setup.case(), pick);
    }

    #[test]
    #[ignore = "slow"]
    fn few_queries_over_split_keys_match_the_twin(setup in setup(3, 900, 1..=20), pick: usize) {
        assert_some_variant_matches_twin(gpu(), &setup.case(), pick);
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    /// Software adapters have a kernel that takes only these.
    #[test]
    #[ignore = "slow"]
    fn decoding_with_heads_of_32_or_more_matches_the_twin(setup in setup(2, 500, 32..=80)) {
        assert_matches_twin(gpu(), &setup.case());
    }

    #[test]
    #[ignore = "slow"]
    fn tensors_past_one_binding_are_cut(setup in setup(60, 200, 1..=8), pick: usize) {
        assert_some_variant_matches_twin(&gpu_with(|limits| limits.max_binding_bytes = 2048), &setup.case(), pick);
    }

    #[test]
    #[ignore = "slow"]
    fn any_head_size_fits_the_least_workgroup_memory(setup in setup(20, 80, 1..=256), pick: usize) {
        let least = gpu_with(|limits| (limits.family, limits.max_workgroup_bytes) = (Family::Unknown, 16 << 10));
        assert_some_variant_matches_twin(&least, &setup.case(), pick);
    }
}

#[test]
#[ignore = "slow"]
fn halves_with_heads_of_several_slices_match_on_every_variant() {
    let setup = Setup { v: Input::random(&[1, 1, 70, 72], DType::F16), ..one_batch(&[1, 40, 70, 100], DType::F16) };
    let case = Setup { outputs: Outputs::WithLse, ..setup }.with(|options| options.causal = true).case();
    let runs = runs(gpu(), &case).unwrap();
    let has_matrix_run = runs.iter().any(|run| run.trace.chosen() == ["flash-matrix"]);
    let Capabilities { matrix_tile, max_workgroup_bytes, .. } = *gpu().capabilities();
    assert_eq!(has_matrix_run, matrix_tile.is_some() && max_workgroup_bytes >= 32 << 10);
    runs.iter().for_each(|run| assert_matches_twin(&run.gpu, &case));
}

#[test]
#[ignore = "slow"]
fn nan_spoils_the_rows_that_see_it_and_padding_is_never_read() {
    // The first batch is padded from key 9, and the second has a NaN in key 5.
    let spoiled = |nan_key: bool| {
        Input::from_fn(&[2, 1, 12, 4], DType::F32, move |i| match (i / 48, i / 4 % 12) {
            (0, 9..) => f64::NAN,
            (1, 5) if nan_key => f64::NAN,
            _ => (i as f64).sin(),
        })
    };
    let setup = Setup {
        key_lengths: Some(Input::list(DType::U32, &[9.0, 12.0])),
        ..Setup::new(queries(&[2, 1, 12, 4], DType::F32), spoiled(true), spoiled(false))
    };
    let case = setup.with(|options| options.causal = true).case();
    runs(gpu(), &case).unwrap().iter().for_each(|run| assert_matches_twin(&run.gpu, &case));
}

#[test]
fn the_cost_counts_only_what_is_seen() {
    let cost = |sizes: [usize; 4], change: fn(&mut Options)| {
        let cost = one_batch(&sizes, DType::F32).with(change).case().trace(gpu()).unwrap().cost;
        (cost.flops() / (4.0 * 64.0), cost.bytes() / (4.0 * 64.0))
    };
    assert_eq!(cost([1, 100, 100, 64], |_| ()), (10_000.0, 400.0));
    assert_eq!(cost([1, 100, 100, 64], |options| options.causal = true), (5050.0, 400.0));
    assert_eq!(cost([1, 1, 4096, 64], |options| options.window = Some((127, 0))), (128.0, 2.0 + 256.0));
}

/// A device of its own, whose statistics no other test moves.
fn private_gpu() -> Gpu {
    untuned().build().unwrap()
}

#[test]
fn memory_is_linear_in_the_sequence_length() -> Result<()> {
    let gpu = private_gpu();
    let peak = |length: usize| -> Result<u64> {
        gpu.sync()?;
        gpu.reset_peak();
        let x = Tensor::zeros(&gpu, &[1, 1, length, 4], DType::F32)?;
        Attention::new(&x, &x, &x).run()?;
        Ok(gpu.statistics().peak_bytes())
    };
    let (short, long) = (peak(512)?, peak(5120)?);
    assert!((8 * short..=12 * short).contains(&long), "{short} and then {long} bytes");
    Ok(())
}

#[test]
#[ignore = "slow"]
fn a_growing_cache_matches_one_causal_pass_and_creates_nothing() -> Result<()> {
    let (gpu, length) = (private_gpu(), 400);
    let random = |heads: usize, seed: f32| {
        let values: Vec<f32> = (0..heads * length * 8).map(|i| (i as f32 * seed).sin()).collect();
        Tensor::from_slice(&gpu, &[1, heads, length, 8], &values)
    };
    let (q, k, v) = (random(4, 1.1)?, random(2, 2.3)?, random(2, 3.7)?);
    let whole = Attention::new(&q, &k.cast(DType::F16)?, &v.cast(DType::F16)?).causal(true).run()?;

    let steps = Tensor::zeros(&gpu, whole.shape(), DType::F32)?;
    let mut cache = KvCache::new(&gpu, &[1, 2, length, 8], DType::F16)?;
    let mut created = None;
    for position in 0..length {
        let at = |x: &Tensor| x.narrow(2, position, 1);
        cache.append(&at(&k)?, &at(&v)?)?;
        Attention::new(&at(&q)?, &cache.keys(), &cache.values()).causal(true).run_into(&at(&steps)?)?;
        let now = (gpu.statistics().pipelines(), gpu.statistics().buffers_created());
        assert_eq!(*created.get_or_insert(now), now, "at position {position}");
    }
    for (got, expected) in steps.to_vec::<f32>()?.into_iter().zip(whole.to_vec::<f32>()?) {
        assert!((got - expected).abs() < 1e-5, "{got} should be {expected}");
    }
    Ok(())
}

#[test]
fn a_few_rows_take_transposed_values() {
    let keys = Input::random(&[1, 2, 50, 16], DType::F32);
    let values = keys.clone().arranged(Arrangement::Transposed);
    assert_matches_twin(gpu(), &Setup::new(queries(&[1, 2, 12, 16], DType::F32), keys, values).case());
}

#[test]
fn a_cache_refuses_what_does_not_fit_until_it_has_room() -> Result<()> {
    let tokens = |values: &[f32]| Tensor::from_slice(gpu(), &[2, 1, values.len() / 2, 1], values);
    let mut cache = KvCache::new(gpu(), &[2, 1, 3, 1], DType::F32)?;
    let (first, second) = (tokens(&[1.0, 2.0, 3.0, 4.0])?, tokens(&[5.0, 6.0, 7.0, 8.0])?);
    cache.append(&first, &second)?;
    assert_refused(cache.append(&second, &first), "3 in all");
    assert_refused(cache.append(&second, &tokens(&[0.0; 2])?), "[2, 1, n, 1]");
    assert!(matches!(cache.reserve(usize::MAX), Err(Error::LimitExceeded { .. })));

    cache.reserve(2)?;
    cache.truncate(1);
    cache.append(&second, &first)?;
    assert_eq!((cache.len(), cache.capacity()), (3, 6));
    assert_eq!(cache.keys().to_vec::<f32>()?, [1.0, 5.0, 6.0, 3.0, 7.0, 8.0]);
    assert_eq!(cache.values().to_vec::<f32>()?, [5.0, 1.0, 2.0, 7.0, 3.0, 4.0]);
    cache.clear();
    assert!(cache.is_empty() && cache.keys().is_empty());

    assert_refused(KvCache::new(gpu(), &[2, 3], DType::F32), "[batch, kv_heads, capacity, d]");
    assert_refused(KvCache::new(gpu(), &[1; 4], DType::U32), "float");
    assert_refused(KvCache::from_tensors(first.clone(), first), "separate storage");
    Ok(())
}

#[test]
fn the_destination_may_be_an_input() -> Result<()> {
    let x = Tensor::from_slice(gpu(), &[1, 1, 40, 1], &(0..40).map(|i| i as f32).collect::<Vec<_>>())?;
    Attention::new(&x, &x, &x).scale(0.0).window(1, 0).run_into(&x)?;
    for (i, got) in x.to_vec::<f32>()?.into_iter().enumerate() {
        assert!((got - (i as f32 - 0.5).max(0.0)).abs() < 1e-4, "{got} at {i}");
    }
    Ok(())
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, advice: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(matches!(error, Error::InvalidArgument { .. }) && error.to_string().contains(advice), "{error}");
}

#[test]
fn wrong_arguments_are_named() -> Result<()> {
    let typed = |shape: &[usize], dtype| Tensor::zeros(gpu(), shape, dtype).unwrap();
    let floats = |shape: &[usize]| typed(shape, DType::F32);
    let (q, k) = (floats(&[2, 4, 3, 8]), floats(&[2, 2, 5, 8]));
    let operands: [([&[usize]; 3], &str); 8] = [
        ([&[4, 3, 8], k.shape(), k.shape()], "[batch, heads, queries, d]"),
        ([&[1, 4, 3, 8], k.shape(), k.shape()], "same batch"),
        ([&[2, 4, 3, 7], k.shape(), k.shape()], "head size"),
        ([&[2, 3, 3, 8], k.shape(), k.shape()], "a multiple of k's heads"),
        ([q.shape(), &[2, 0, 5, 8], &[2, 0, 5, 8]], "a multiple of k's heads"),
        ([q.shape(), k.shape(), &[2, 2, 6, 8]], "heads and keys"),
        ([q.shape(), k.shape(), &[2, 2, 5, 577]], "from 1 to 576"),
        ([q.shape(), k.shape(), &[2, 2, 5, 0]], "from 1 to 576"),
    ];
    for ([q, k, v], advice) in operands {
        assert_refused(Attention::new(&floats(q), &floats(k), &floats(v)).run(), advice);
    }
    assert_refused(Attention::new(&q, &k, &typed(k.shape(), DType::I32)).run(), "v as floats");

    let (call, lengths) = (|| Attention::new(&q, &k, &k), typed(&[2], DType::U32));
    assert_refused(call().mask(&floats(&[5, 3])).run(), "[2, 4, 3, 5]");
    assert_refused(call().mask(&typed(&[3, 5], DType::U32)).run(), "a bool or float mask");
    assert_refused(call().key_lengths(&floats(&[2])).run(), "u32 [2]");
    assert_refused(call().cache_lengths(&typed(&[3], DType::U32)).run(), "u32 [2]");
    assert_refused(call().key_lengths(&lengths).cache_lengths(&lengths).run(), "one or the other");
    assert_refused(call().sinks(&floats(&[2])).run(), "one a head");
    assert_refused(call().scale(f32::NAN).run(), "a finite scale");
    for softcap in [0.0, -1.0, f32::INFINITY] {
        assert_refused(call().softcap(softcap).run(), "above 0");
    }
    assert_refused(call().run_into(&k), "[2, 4, 3, 8]");
    assert_refused(call().run_into(&floats(&[8]).broadcast_to(q.shape())?), "broadcast");

    let endless = floats(&[1]).broadcast_to(&[1, 1, 1 << 30, 1])?;
    let outcome = Attention::new(&floats(&[1; 4]), &endless, &endless).run();
    assert!(matches!(outcome, Err(Error::LimitExceeded { .. })));
    Ok(())
}

#[test]
fn a_cache_refuses_storage_that_overlaps_and_takes_storage_that_interleaves() -> ridgepoint::Result<()> {
    let whole = Tensor::zeros(gpu(), &[1, 2, 6, 8], DType::F32)?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (positions, columns) = (random.usize(1..=4), random.usize(1..=5));
        let starts = [(); 2].map(|()| (random.usize(..=6 - positions), random.usize(..=8 - columns)));
        let [keys, values] = starts.map(|at| whole.narrow(2, at.0, positions)?.narrow(3, at.1, columns));
        let overlap = starts[0].0.abs_diff(starts[1].0) < positions && starts[0].1.abs_diff(starts[1].1) < columns;
        assert_eq!(KvCache::from_tensors(keys?, values?).is_err(), overlap, "{positions} x {columns} at {starts:?}");
    }
    Ok(())
}

#[test]
fn a_cache_may_be_given_its_own_views() -> ridgepoint::Result<()> {
    let mut cache = KvCache::new(gpu(), &[1, 1, 2, 1], DType::F32)?;
    let first = crate::support::counting(gpu(), &[1, 1, 2, 1]);
    cache.append(&first, &first.add_scalar(5.0)?)?;
    let (keys, values) = (cache.keys(), cache.values());
    cache.clear();
    cache.append(&values, &keys)?;
    assert_eq!([cache.keys().to_vec::<f32>()?, cache.values().to_vec()?], [[5.0, 6.0], [0.0, 1.0]]);
    Ok(())
}
