//! The simulator beside a real driver, on the crate's own kernels.

use std::sync::LazyLock;

use ridgepoint::internal::cases::{Case, catalogue, runs};
use ridgepoint::internal::runtime::{Capabilities, Family};
use ridgepoint::{DType, Gpu, Tuning};
use simulator::{Options, Simulator};

/// A handle that makes a GPU's plans within this adapter's limits.
static GPU: LazyLock<Gpu> = LazyLock::new(|| {
    let gpu = Gpu::builder().tuning(Tuning::Off).build().unwrap();
    let capabilities = Capabilities { family: Family::Nvidia, ..gpu.capabilities().clone() };
    gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities))
});

/// Between them they use barriers, subgroups, f16, packed blocks, atomics and matrix units.
const CASES: [&str; 7] = [
    "mixed:40x40x64:q4_0",
    "linear:1x9x512:q6_k",
    "causal:2x40x40x32:f16",
    "softmax:3x700",
    "cumsum:2x3000",
    "topk:2x900x5",
    "add:3x5:f16",
];

fn outputs(case: &Case, gpu: &Gpu) -> Vec<f32> {
    let outputs = case.prepare(gpu).unwrap().run(gpu).unwrap();
    outputs.iter().flat_map(|output| output.cast(DType::F32).unwrap().to_vec::<f32>().unwrap()).collect()
}

/// On lavapipe that is at its width of 8.
#[test]
fn it_gives_the_adapters_results() {
    let width = GPU.capabilities().subgroups.map_or(8, |(narrowest, _)| narrowest as usize);
    for case in CASES.map(|name| catalogue::parse(name).unwrap()) {
        for run in runs(&GPU, &case).unwrap() {
            let (real, simulated) =
                (outputs(&case, &run.gpu), outputs(&case, &Simulator::behind(&run.gpu, Options::new(width))));
            // Only the rounding of fma and of functions such as exp may differ, which can tip an f16 over.
            let tolerance = if case.name.ends_with("f16") { 1e-3 } else { 1e-5 };
            let agrees = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance * a.abs().max(1.0);
            assert!(
                real.len() == simulated.len() && real.iter().zip(&simulated).all(agrees),
                "{} {:?}",
                case.name,
                run.variant
            );
        }
    }
}

#[test]
fn a_kernel_that_loses_its_barriers_has_a_race() {
    let mut races = 0;
    for case in CASES.map(|name| catalogue::parse(name).unwrap()) {
        for run in runs(&GPU, &case).unwrap() {
            let passes_barriers = run
                .trace
                .dispatches
                .iter()
                .any(|dispatch| simulator::count(dispatch, Options::new(8)).unwrap().barriers > 0);
            let outcome =
                case.verify(&Simulator::behind(&run.gpu, Options { without_barriers: true, ..Options::new(8) }));
            assert_eq!(
                outcome.is_err_and(|error| error.to_string().contains("race")),
                passes_barriers,
                "{} {:?}",
                case.name,
                run.variant
            );
            races += usize::from(passes_barriers);
        }
    }
    assert!(races > CASES.len());
}
