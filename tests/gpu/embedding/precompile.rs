//! Neither `precompile` nor a capture may change what a program computes.

use fastrand::Rng;
use ridgepoint::{Attention, DType, Error, Gpu, KvCache, Result, Tensor};

use super::{submit, vector};
use crate::support::{assert_refused, counting, gpu, untuned, values};

type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Each way in which work is called and never runs.
const DISCARDS: [fn(Work); 2] = [
    |work| gpu().precompile(work).unwrap(),
    |work| assert_refused(gpu().capture(|| work().and_then(|()| vector(gpu(), &[]).squeeze(0))), &["squeeze"]),
];

fn append(cache: &mut KvCache, value: f32) -> Result<()> {
    let token = Tensor::from_slice(gpu(), &[1, 1, 1, 1], &[value])?;
    cache.append(&token, &token)
}

/// The mean of the cache's values.
fn attend(cache: &KvCache) -> Result<Tensor> {
    Attention::new(&Tensor::zeros(gpu(), &[1, 1, 1, 1], DType::F32)?, &cache.keys(), &cache.values()).run()
}

fn cache_of(values: &[f32]) -> KvCache {
    let mut cache = KvCache::new(gpu(), &[1, 1, 4, 1], DType::F32).unwrap();
    values.iter().for_each(|&value| append(&mut cache, value).unwrap());
    cache
}

#[test]
fn a_cache_keeps_its_positions() -> Result<()> {
    for discard in DISCARDS {
        let mut cache = cache_of(&[]);
        discard(&mut || append(&mut cache, 6.0).and_then(|()| attend(&cache)).map(drop));
        append(&mut cache, 6.0)?;
        assert_eq!(values(&attend(&cache)?), [6.0]);

        let mut cache = cache_of(&[5.0, 7.0]);
        discard(&mut || {
            cache.truncate(1);
            cache.reserve(100).and_then(|()| append(&mut cache, 9.0))
        });
        assert_eq!(values(&cache.values()), [5.0, 7.0]);
    }
    Ok(())
}

#[test]
fn what_was_never_computed_is_an_error_to_use_and_harms_nothing() -> Result<()> {
    const NEVER: &[&str] = &["`precompile`", "never computed"];
    for discard in DISCARDS {
        let (x, mut older, mut kept) = (vector(gpu(), &[1.0]), cache_of(&[]), Vec::new());
        discard(&mut || {
            let (overwritten, mut cache) = (vector(gpu(), &[2.0]), cache_of(&[6.0]));
            overwritten.copy_from(&x)?;
            cache.reserve(100)?;
            append(&mut older, 6.0)?;
            kept = vec![x.add(&x)?, overwritten, cache.values().reshape(&[1])?, older.values().reshape(&[1])?];
            Ok(())
        });
        for tensor in &kept {
            assert_refused(tensor.to_vec::<f32>(), NEVER);
            assert_refused(tensor.as_wgpu(), NEVER);
            assert_refused(x.copy_from(tensor), NEVER);
            assert_refused(gpu().capture(|| tensor.add(&x)), NEVER);
        }
        assert_eq!(values(&x), [1.0]);
    }

    let mut uploaded = None;
    gpu().precompile(|| Ok(uploaded.replace(vector(gpu(), &[3.0]))))?;
    assert_eq!(values(&uploaded.unwrap()), [3.0]);
    Ok(())
}

#[test]
fn precompiling_takes_no_more_memory_than_the_plain_calls() -> Result<()> {
    let peak = |run: fn(&Gpu, &dyn Fn() -> Result<()>) -> Result<()>| -> Result<_> {
        let gpu = untuned().pool_capacity(0).build()?;
        let x = Tensor::zeros(&gpu, &[256, 4096], DType::F32)?;
        run(&gpu, &|| {
            (1..=256).step_by(5).try_for_each(|rows| x.narrow(0, 0, rows).and_then(|y| y.add(&y)).map(drop))
        })?;
        Ok(gpu.statistics().peak_bytes())
    };
    assert_eq!([peak(|_, work| work())?, peak(|gpu, work| gpu.precompile(work))?], [8 << 20; 2]);
    Ok(())
}

/// What a random program works on. Every tensor is `[1, 1, 2, 4]`.
struct State {
    tensors: Vec<Tensor>,
    cache: KvCache,
}

impl State {
    fn new() -> Self {
        let tensors = (0..3).map(|number| counting(gpu(), &[1, 1, 2, 4]).add_scalar(number as f32).unwrap()).collect();
        Self { tensors, cache: KvCache::new(gpu(), &[1, 1, 2, 4], DType::F32).unwrap() }
    }

    /// Runs the program `seed`, which may write to this state's tensors and cache. It gives the tensors that it ends with.
    fn run(&mut self, seed: u64) -> Result<Vec<Tensor>> {
        let (mut random, mut known, cache) = (Rng::with_seed(seed), self.tensors.clone(), &mut self.cache);
        for _ in 0..12 {
            let [x, y] = [(); 2].map(|()| random.choice(&known).unwrap().clone());
            match random.u8(..9) {
                0 => known.push(x.sub(&y)?),
                1 => known.push(x.cast(DType::F16)?.cumsum(3)?.cast(DType::F32)?),
                2 => known.push(Tensor::zeros(gpu(), x.shape(), DType::F32)?),
                3 => known.push(Tensor::from_slice(gpu(), x.shape(), &[random.f32(); 8])?),
                4 => x.narrow(2, random.usize(..2), 1)?.copy_from(&y.narrow(2, 0, 1)?)?,
                5 => cache.reserve(2).and_then(|()| cache.append(&x, &y))?,
                6 => cache.truncate(random.usize(..4)),
                7 => known.push(Attention::new(&x, &cache.keys(), &cache.values()).run()?),
                _ if known.len() > 1 => drop(known.swap_remove(random.usize(..known.len()))),
                _ => {}
            }
        }
        Ok(known)
    }

    /// The values of the whole state, and of `results`.
    fn read(&self, results: &[Tensor]) -> Vec<Vec<f32>> {
        self.tensors.iter().chain([&self.cache.keys(), &self.cache.values()]).chain(results).map(values).collect()
    }
}

#[test]
fn random_programs_compute_the_same_plainly_precompiled_and_replayed() -> Result<()> {
    let mut refused = 0;
    for seed in 0..40 {
        let [mut plain, mut precompiled, mut captured] = [(); 3].map(|()| State::new());
        // Each program starts from what the one before left.
        for seed in [3 * seed, 3 * seed + 1, 3 * seed + 2] {
            let results = plain.run(seed)?;
            let expected = plain.read(&results);

            let (before, mut kept) = (precompiled.read(&[]), Vec::new());
            DISCARDS[seed as usize % 2](&mut || precompiled.run(seed).map(|results| kept = results));
            assert_eq!(precompiled.read(&[]), before, "program {seed}");
            let results = precompiled.run(seed)?;
            assert_eq!(precompiled.read(&results), expected, "program {seed}");
            for (kept, result) in kept.iter().zip(&results) {
                match kept.to_vec::<f32>() {
                    Err(Error::InvalidArgument { .. }) => refused += 1,
                    outcome => assert_eq!(outcome?, values(result), "program {seed}"),
                }
            }

            let (sequence, results) = gpu().capture(|| captured.run(seed))?;
            if seed % 3 == 0 {
                sequence.run()?
            } else {
                submit(gpu(), |encoder| sequence.replay(encoder).unwrap())
            }
            assert_eq!(captured.read(&results), expected, "program {seed}");
        }
    }
    assert!(refused > 100, "only {refused} kept tensors were refused");
    Ok(())
}
