//! What the tests share: one device, and seeded strategies for shapes and views.

use std::io::Write;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ridgepoint::internal::cases::{Arrangement, Case, runs};
use ridgepoint::internal::runtime::Capabilities;
use ridgepoint::{Gpu, GpuBuilder, Tensor, Tuning};

/// The builder for a test's own device. The developer's tuning cache must not choose its kernels.
pub fn untuned() -> GpuBuilder {
    Gpu::builder().tuning(Tuning::Off)
}

/// Says what a test cannot check on this adapter. It writes past the harness, which hides a passing test's output.
pub fn not_checked(what: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let note = format!("note: on {}, {test} cannot check {what}\n", gpu().adapter());
    std::io::stderr().write_all(note.as_bytes()).unwrap();
}

/// The shared device, whose kernels start on poisoned workgroup memory. With no adapter, every test fails here.
pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> =
        LazyLock::new(|| untuned().poison_workgroups(true).build().unwrap_or_else(|error| panic!("{error}")));
    &GPU
}

/// A handle on the shared device that plans for lower capabilities.
pub fn gpu_with(lower: impl FnOnce(&mut Capabilities)) -> Gpu {
    let mut capabilities = gpu().capabilities().clone();
    lower(&mut capabilities);
    gpu().with_overrides(|overrides| overrides.capabilities = Some(capabilities))
}

/// Settings for a property test that draws the same `cases` on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 24, ..Config::default() }
}

/// A size up to `largest`: often 0 or 1, often a multiple of four, and otherwise anything.
pub fn size(largest: usize) -> impl Strategy<Value = usize> + Clone {
    prop_oneof![1 => Just(0), 3 => Just(1), 6 => (1..=largest.div_ceil(4)).prop_map(|quads| 4 * quads), 12 => 2..=largest]
}

pub fn arrangement() -> impl Strategy<Value = Arrangement> + Clone {
    prop::sample::select(&Arrangement::ALL[..])
}

#[track_caller]
pub fn assert_matches_twin(gpu: &Gpu, case: &Case) {
    if let Err(error) = case.verify(gpu) {
        let variants = case.trace(gpu).map(|trace| trace.chosen()).unwrap_or_default();
        panic!("{} {variants:?} on {}: {error}", case.name, gpu.adapter());
    }
}

/// Holds one of the variants that can run `case` to its twin. `pick` is any number, and chooses which.
#[track_caller]
pub fn assert_some_variant_matches_twin(gpu: &Gpu, case: &Case, pick: usize) {
    let runs = runs(gpu, case).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    assert_matches_twin(&runs[pick % runs.len()].gpu, case);
}

/// Holds `outcome` to be an invalid argument, whose message has each of `words`.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(outcome: ridgepoint::Result<T>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, ridgepoint::Error::InvalidArgument { .. }), "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error} lacks one of {words:?}");
}

/// The shared device, or if `lowered` a handle on it whose bindings hold only `bytes`.
pub fn gpu_binding(lowered: bool, bytes: u64) -> Gpu {
    if lowered { gpu_with(|limits| limits.max_binding_bytes = bytes) } else { gpu().clone() }
}

/// The f32 tensor whose elements are 0, 1, 2 and so on.
pub fn counting(gpu: &Gpu, shape: &[usize]) -> Tensor {
    let numbers: Vec<_> = (0..shape.iter().product()).map(|number: usize| number as f32).collect();
    Tensor::from_slice(gpu, shape, &numbers).unwrap()
}

#[track_caller]
pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.to_vec().unwrap()
}
