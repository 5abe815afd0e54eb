//! Caches that are paged, quantised, or written at positions on the GPU.

use ridgepoint::internal::cases::catalogue::attention::{Setup, queries};
use ridgepoint::internal::cases::catalogue::cache::paged;
use ridgepoint::internal::cases::{Input, runs};
use ridgepoint::{Attention, DType, KvCache, Result, RopeLayout, Tensor};

use crate::support::{assert_matches_twin, assert_refused, assert_some_variant_matches_twin, counting, gpu, values};

#[test]
#[ignore = "slow"]
fn pages_of_any_length_match_the_twin() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let dtype = random.choice([DType::F32, DType::F16, DType::Q8_0]).unwrap();
        let head = random.usize(1..70).next_multiple_of(dtype.block_values());
        let (kv_heads, count) = (random.usize(1..3), random.choice([1, 1, 3, 40]).unwrap());
        let sizes = [random.usize(1..4), kv_heads * random.usize(1..4), kv_heads, count, random.usize(1..400), head];
        let setup = paged(sizes, random.choice([1, 5, 16, 64, 256]).unwrap(), dtype);
        assert_some_variant_matches_twin(gpu(), &setup.case(), random.usize(..));
    }
}

#[test]
#[ignore = "slow"]
fn heads_of_576_match_the_twin_on_every_variant() {
    for (count, dtype, value) in [(20, DType::F16, 512), (1, DType::Q8_0, 576), (9, DType::F32, 301)] {
        let (k, v) = (Input::random(&[1, 1, 40, 576], dtype), Input::random(&[1, 1, 40, value], dtype));
        let case = Setup::new(queries(&[1, 2, count, 576], DType::F32), k, v).with(|it| it.causal = true).case();
        runs(gpu(), &case).unwrap().iter().for_each(|run| assert_matches_twin(&run.gpu, &case));
    }
}

/// Two sequences, of which the second starts two positions later, each against a dense cache of its own.
#[test]
#[ignore = "slow"]
fn a_replayed_step_over_pages_gives_what_dense_caches_do() -> Result<()> {
    const HEAD: usize = 32;
    let (cos, sin) = Tensor::rope_tables(gpu(), 8, HEAD, 100.0)?;
    let table = Tensor::from_slice(gpu(), &[2, 3], &[4u32, 0, 2, 1, 5, 3])?;
    let mut pool = KvCache::new(gpu(), &[6, 1, 3, HEAD], DType::Q8_0)?.paged(&table)?;
    let (x, positions) = (Tensor::empty(gpu(), &[2, 1, 1, HEAD], DType::F32)?, Tensor::zeros(gpu(), &[2], DType::U32)?);
    let (step, out) = gpu().capture(|| {
        let at = positions.reshape(&[2, 1, 1])?;
        let q =
            pool.append_rotated_at(&x, &x, &x, &cos.gather(&at)?, &sin.gather(&at)?, RopeLayout::Halves, &positions)?;
        positions.copy_from(&positions.add_scalar(1.0)?)?;
        Attention::new(&q, &pool.keys(), &pool.values()).pages(&table).cache_lengths(&positions).causal(true).run()
    })?;

    let dense = || KvCache::new(gpu(), &[1, 1, 8, HEAD], DType::Q8_0);
    let (mut caches, mut random) = ([dense()?, dense()?], fastrand::Rng::with_seed(1));
    for round in 0..8 {
        if round == 2 {
            positions.copy_from(&Tensor::from_slice(gpu(), &[2], &[2u32, 0])?)?;
            caches[1].clear();
        }
        x.copy_from(&Tensor::from_slice(gpu(), x.shape(), &[(); 2 * HEAD].map(|()| random.f32()))?)?;
        step.run()?;
        for (sequence, cache) in caches.iter_mut().enumerate() {
            let (x, cos, sin) =
                (x.narrow(0, sequence, 1)?, cos.narrow(0, cache.len(), 1)?, sin.narrow(0, cache.len(), 1)?);
            let q = cache.append_rotated(&x, &x, &x, &cos, &sin, RopeLayout::Halves)?;
            let expected = Attention::new(&q, &cache.keys(), &cache.values()).run()?;
            let errors = values(&out.narrow(0, sequence, 1)?.sub(&expected)?);
            assert!(errors.iter().all(|error| error.abs() < 1e-5), "round {round}, sequence {sequence}: {errors:?}");
        }
    }
    Ok(())
}

#[test]
fn wrong_arguments_are_named() -> Result<()> {
    let indices = |shape: &[usize]| Tensor::zeros(gpu(), shape, DType::U32).unwrap();
    let (token, pool) = (counting(gpu(), &[2, 1, 1, 4]), counting(gpu(), &[5, 1, 8, 4]));
    let attend = |table: &Tensor| Attention::new(&token, &pool, &pool).pages(table).run();
    assert_refused(attend(&indices(&[3, 2])), &["u32 [3, 2]"]);
    assert_refused(attend(&counting(gpu(), &[2, 2])), &["f32 [2, 2]"]);
    assert_refused(KvCache::new(gpu(), &[1, 1, 8, 48], DType::Q8_0), &["q8_0"]);
    assert_refused(KvCache::new(gpu(), &[1, 1, 8, 32], DType::Q4_0), &["a float dtype or q8_0"]);

    let mut cache = KvCache::new(gpu(), pool.shape(), DType::F16)?.paged(&indices(&[2, 2]))?;
    assert_refused(cache.append(&token, &token), &["a paged cache", "append_at"]);
    assert_refused(cache.append_at(&token, &token, &indices(&[5])), &["u32 [2], one position a sequence"]);
    assert_refused(cache.append_at(&pool, &pool, &indices(&[2])), &["[2, 1, n, 4]"]);
    Ok(())
}
