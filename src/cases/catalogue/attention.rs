//! Cases for attention.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::Array;
use crate::reference::attention::{self as twin, Options};
use crate::{Attention, DType, Precision, Result, Tensor};

const SIZES: &[&str] = &["HEADS", "QUERIES", "KEYS", "HEAD_SIZE"];

pub(super) const RECIPES: &[Recipe] = &[
    Recipe {
        operation: "attention",
        sizes: SIZES,
        usual: &["8x1x4096x64"],
        build: |sizes, dtype| one_batch(sizes, dtype).case(),
    },
    Recipe {
        operation: "causal",
        sizes: SIZES,
        usual: &["8x512x512x64", "8x512x512x64:f16"],
        build: |sizes, dtype| one_batch(sizes, dtype).with(|options| options.causal = true).case(),
    },
    Recipe {
        operation: "fast_causal",
        sizes: SIZES,
        usual: &["8x512x512x128:f16"],
        build: |sizes, dtype| over_a_cache(sizes, dtype).case(),
    },
];

/// How a case takes its result.
#[derive(Clone, Copy, Debug)]
pub enum Outputs {
    Plain,
    WithLse,
    Into(DType, Arrangement),
}

/// The inputs and options of one attention call.
#[derive(Clone, Debug)]
pub struct Setup {
    pub q: Input,
    pub k: Input,
    pub v: Input,
    pub mask: Option<Input>,
    pub key_lengths: Option<Input>,
    pub cache_lengths: Option<Input>,
    pub pages: Option<Input>,
    pub sinks: Option<Input>,
    pub options: Options,
    pub precision: Precision,
    pub outputs: Outputs,
}

impl Setup {
    pub fn new(q: Input, k: Input, v: Input) -> Self {
        let (options, precision, outputs) = (Options::default(), Precision::Full, Outputs::Plain);
        Self {
            q,
            k,
            v,
            mask: None,
            key_lengths: None,
            cache_lengths: None,
            pages: None,
            sinks: None,
            options,
            precision,
            outputs,
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    pub fn case(self) -> Case {
        let Self { q, k, v, mask, key_lengths, cache_lengths, pages, sinks, options, precision, outputs } = self;
        let name = format!("attention {} {:?} over {} {:?}", q.dtype(), q.shape(), v.dtype(), v.shape());
        // Matrix units take the weights in f16. Where they round the queries too, each score is off by as much.
        let tolerance = Tolerance::absolute(match precision {
            _ if [&q, &k, &v].iter().all(|input| input.dtype() == DType::F16) => 5e-4,
            Precision::Full => 1e-5,
            _ => 2e-3,
        });
        let mask_is_bool = mask.as_ref().is_some_and(|mask| mask.dtype() == DType::Bool);
        let destination = match outputs {
            Outputs::Into(dtype, arrangement) => {
                Some(Input::poisoned(&[&q.shape()[..3], &v.shape()[3..]].concat(), dtype).arranged(arrangement))
            }
            _ => None,
        };

        let mut inputs = vec![q, k, v];
        let [mask, key_lengths, cache_lengths, pages, sinks, destination] =
            [mask, key_lengths, cache_lengths, pages, sinks, destination].map(|input| {
                inputs.push(input?);
                Some(inputs.len() - 1)
            });
        let operation = move |x: &[Tensor]| -> Result<Vec<Tensor>> {
            let call = Attention::new(&x[0], &x[1], &x[2]).causal(options.causal).precision(precision);
            let call = given(call, options.query_offset, Attention::query_offset);
            let call = given(call, options.window, |call, (left, right)| call.window(left, right));
            let call = given(call, options.scale, Attention::scale);
            let call = given(call, options.softcap, Attention::softcap);
            let call = given(call, pick(x, mask), Attention::mask);
            let call = given(call, pick(x, key_lengths), Attention::key_lengths);
            let call = given(call, pick(x, cache_lengths), Attention::cache_lengths);
            let call = given(call, pick(x, pages), Attention::pages);
            let call = given(call, pick(x, sinks), Attention::sinks);
            match (outputs, pick(x, destination)) {
                (_, Some(destination)) => call.run_into(destination).map(|()| vec![destination.clone()]),
                (Outputs::WithLse, _) => call.run_with_lse().map(|(out, lse)| vec![out, lse]),
                _ => Ok(vec![call.run()?]),
            }
        };
        Case::with_outputs(name, inputs, operation, move |x: &[Array]| {
            let twin = twin::Attention {
                q: &x[0],
                k: &x[1],
                v: &x[2],
                bool_mask: pick(x, mask).filter(|_| mask_is_bool),
                float_mask: pick(x, mask).filter(|_| !mask_is_bool),
                key_lengths: pick(x, key_lengths),
                cache_lengths: pick(x, cache_lengths),
                pages: pick(x, pages),
                sinks: pick(x, sinks),
                options,
            };
            std::iter::once(twin.output()).chain(matches!(outputs, Outputs::WithLse).then(|| twin.lse())).collect()
        })
        .within(tolerance)
    }
}

fn given<T>(call: Attention, option: Option<T>, set: fn(Attention, T) -> Attention) -> Attention {
    option.into_iter().fold(call, set)
}

fn pick<T>(inputs: &[T], place: Option<usize>) -> Option<&T> {
    place.map(|place| &inputs[place])
}

/// Queries that spread the scores over a few units, so that a wrong weight shows in the result.
pub fn queries(shape: &[usize], dtype: DType) -> Input {
    Input::uniform(shape, dtype, -4.0, 4.0)
}

/// Random inputs for heads x queries x keys x head size.
pub fn one_batch(sizes: &[usize], dtype: DType) -> Setup {
    let keys = Input::random(&[1, sizes[0], sizes[2], sizes[3]], dtype);
    Setup::new(queries(&[1, sizes[0], sizes[1], sizes[3]], dtype), keys.clone(), keys)
}

/// As a model calls it under [`Precision::Fast`]: causal, with f32 queries and a cache of `dtype`.
pub fn over_a_cache(sizes: &[usize], dtype: DType) -> Setup {
    let q = queries(&[1, sizes[0], sizes[1], sizes[3]], DType::F32);
    Setup { q, precision: Precision::Fast, ..one_batch(sizes, dtype) }.with(|options| options.causal = true)
}

pub(super) fn checks() -> Vec<Case> {
    let named = |(name, case): (&str, Case)| case.named(format!("attention {name}"));
    options().into_iter().chain(known_faults()).map(named).collect()
}

/// Every option, in few calls, since each call compiles a pipeline for each variant.
fn options() -> Vec<(&'static str, Case)> {
    use Arrangement::{Misaligned, Padded, Reversed, Transposed};
    use DType::{BF16, Bool, F16, F32, U32};
    let window = Setup {
        mask: Some(Input::random(&[2, 1, 21, 150], Bool).arranged(Misaligned)),
        cache_lengths: Some(Input::list(U32, &[131.0, 17.0])),
        sinks: Some(Input::random(&[6], F32)),
        outputs: Outputs::WithLse,
        ..Setup::new(
            queries(&[2, 6, 21, 7], F32).arranged(Reversed),
            Input::random(&[2, 2, 150, 7], BF16).arranged(Transposed),
            Input::random(&[2, 2, 150, 10], F16).arranged(Misaligned),
        )
    };
    let halves = Setup {
        mask: Some(Input::random(&[4, 1, 132], F16)),
        key_lengths: Some(Input::list(U32, &[70.0, 4e9])),
        sinks: Some(Input::random(&[4], F16)),
        outputs: Outputs::Into(F32, Transposed),
        ..Setup::new(
            queries(&[2, 4, 67, 12], F16).arranged(Padded),
            Input::random(&[2, 2, 132, 12], F16),
            Input::random(&[2, 2, 132, 5], F16),
        )
    };
    let cache = Input::random(&[1, 2, 700, 64], F16).arranged(Padded);
    vec![
        ("causal over several tiles", one_batch(&[2, 131, 131, 64], F32).with(|x| x.causal = true).case()),
        ("with a window, a bool mask and cache lengths", window.with(|x| x.window = Some((70, 2))).case()),
        (
            "with a softcap, a float mask and key lengths",
            halves
                .with(|x| {
                    *x = Options { causal: true, query_offset: Some(-3), scale: Some(0.5), softcap: Some(2.0), ..*x }
                })
                .case(),
        ),
        ("with f32 queries on an f16 cache", over_a_cache(&[1, 70, 200, 128], F16).case()),
        ("on matrix units, with rows that see no key", over_a_cache(&[1, 140, 1, 8], F16).case()),
        ("rounded to f16, with heads of 256", over_a_cache(&[1, 20, 70, 256], BF16).case()),
        ("of grouped heads over an f16 cache", Setup::new(queries(&[1, 6, 1, 64], F32), cache.clone(), cache).case()),
    ]
}

/// Inputs that other libraries have got wrong.
fn known_faults() -> Vec<(&'static str, Case)> {
    use DType::{Bool, F16, F32};
    // Equal scores, and each value its key's index.
    let counting = |queries: usize, keys: usize, size: usize| {
        let (q, k) = (Input::constant(&[1, 1, queries, size], F32, 0.0), Input::random(&[1, 1, keys, size], F32));
        Setup::new(q, k, Input::from_fn(&[1, 1, keys, size], F32, move |i| (i / size) as f64))
    };
    let ones = |size, dtype| Setup {
        v: Input::constant(&[1, 1, 65, size], dtype, 1.0),
        ..one_batch(&[1, 65, 65, size], dtype)
    };
    let last_key_only = Input::from_fn(&[2, 130], Bool, |i| f64::from(i == 259));
    let column = |values: &'static [f64]| Input::from_fn(&[1, 1, values.len(), 1], F32, |i| values[i]);
    let low_scores = Setup::new(column(&[1e3]), column(&[-1e3, -1e3]), column(&[2.0, 4.0]));
    let lowest_mask = Input::from_fn(&[2, 2], F32, |i| if i < 2 { f32::MIN.into() } else { f64::NEG_INFINITY });
    let capped = |cap| {
        let setup = Setup::new(column(&[1.0]), column(&[0.0, 3.0]), column(&[0.0, 1.0]));
        setup.with(|options| options.softcap = Some(cap)).case().giving(&[0.952_574_127])
    };
    let forties = Input::constant(&[1, 1, 65, 64], F16, 40.0);
    let fast = over_a_cache(&[1, 33, 130, 16], F32);
    // Each key scores 0.2 more than the one before it, so the highest score keeps rising.
    let rising = Setup {
        q: Input::constant(&[1, 1, 33, 16], F32, 1.0),
        k: Input::from_fn(&[1, 1, 130, 16], F16, |i| (i / 16) as f64 * 0.05),
        ..fast.clone()
    };
    let large_queries = Setup { q: Input::uniform(&[1, 1, 33, 16], F32, -4e20, 4e20), ..fast };
    vec![
        ("with rising scores", rising.case()),
        ("with queries beyond f16", large_queries.with(|options| options.scale = Some(0.25e-20)).case()),
        ("with heads of 64", ones(64, F32).case().giving(&[1.0])),
        ("with heads of 128", ones(128, F32).case().giving(&[1.0])),
        ("with f16 heads of 128", ones(128, F16).case().giving(&[1.0])),
        ("with heads of 256", ones(256, F32).case().giving(&[1.0])),
        (
            "with a hidden row and hidden tiles (fast math)",
            Setup { mask: Some(last_key_only), ..counting(2, 130, 1) }.case().giving(&[0.0, 129.0]),
        ),
        ("with scores of -1e6 (fast math)", low_scores.case().giving(&[3.0])),
        (
            "where only -inf hides (fast math)",
            Setup { mask: Some(lowest_mask), ..counting(2, 2, 1) }.case().giving(&[0.5, 0.0]),
        ),
        ("with a softcap of 1e30", capped(1e30)),
        ("with the largest softcap", capped(f32::MAX)),
        ("with products beyond f16", Setup { q: forties.clone(), k: forties, ..ones(64, F16) }.case().giving(&[1.0])),
        ("over one key more than a subgroup", counting(1, 65, 64).case().giving(&[32.0])),
        ("over split keys", counting(1, 4097, 64).case().giving(&[2048.0])),
        ("over more keys than one loop may take", counting(1, 262_145, 1).case().giving(&[131_072.0])),
    ]
}
