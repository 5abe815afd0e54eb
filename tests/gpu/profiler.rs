//! Profiles of the caller's operations. Each test has a device of its own, since a profiler sees all of its work.

use ridgepoint::roofline::{Bound, Profile, Profiler, Roofs};
use ridgepoint::{Clock, Cost, DType, Gpu, Tensor};
use serde_json::Value;

use crate::support::untuned;

fn start(gpu: &Gpu) -> Profiler {
    Profiler::start(gpu, &Roofs::new(1e13, 1e14).unwrap()).unwrap()
}

fn calls(profile: &Profile) -> usize {
    profile.kernels().iter().map(|kernel| kernel.calls()).sum()
}

#[test]
fn each_kernel_gets_its_calls_cost_and_roof_by_either_clock() {
    for timestamps in [true, false] {
        let gpu = untuned().build().unwrap();
        let mut capabilities = gpu.capabilities().clone();
        capabilities.timestamps &= timestamps;
        // A grid that is cut into pieces is still one call.
        capabilities.max_groups = 4;
        let gpu = gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities));
        let x = Tensor::from_slice(&gpu, &[256, 256], &[1.0f32; 256 * 256]).unwrap();
        x.sub(&x).unwrap();

        let profiler = start(&gpu);
        let sum = x.add(&x).unwrap().add(&x).unwrap();
        assert_eq!(sum.to_vec::<f32>().unwrap()[77], 3.0);
        x.matmul(&sum).unwrap();
        let profile = profiler.finish().unwrap();

        let named = |word| profile.kernels().iter().filter(move |kernel| kernel.name().contains(word));
        let add = named("add").next().unwrap();
        assert_eq!((add.calls(), add.bound(), add.cost()), (2, Bound::Memory, Cost::new(131_072.0, 24.0 * 65_536.0)));
        assert!(
            named("matmul").any(|kernel| kernel.bound() == Bound::Compute) && named(" sub ").count() == 0,
            "{profile}"
        );
        assert!(profile.kernels().is_sorted_by(|a, b| a.seconds_lost() >= b.seconds_lost()));
        assert!(profile.seconds() > 0.0 && (timestamps || profile.clock() == Clock::Wall));
        assert!(profile.html().contains(add.name()) && profile.to_string().contains(add.name()));
    }
}

#[test]
fn a_long_stretch_is_traced_in_full_and_in_order() {
    // So many that the sets of timestamps are used again.
    const CALLS: usize = 13_000;
    let gpu = untuned().build().unwrap();
    let x = Tensor::zeros(&gpu, &[4], DType::F32).unwrap();
    let profiler = start(&gpu);
    (0..CALLS).for_each(|_| drop(x.add(&x).unwrap()));
    let profile = profiler.finish().unwrap();

    let trace: Value = serde_json::from_str(&profile.chrome_trace()).unwrap();
    let slices: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!((calls(&profile), slices.len()), (CALLS, CALLS));
    assert!(slices.is_sorted_by(|a, b| a["ts"].as_f64() <= b["ts"].as_f64()));
    let microseconds: f64 = slices.iter().map(|slice| slice["dur"].as_f64().unwrap()).sum();
    assert!((microseconds / 1e6 / profile.seconds() - 1.0).abs() < 1e-6);
}

#[test]
fn a_device_takes_one_profiler_at_a_time_and_dropping_it_ends_it() {
    let gpu = untuned().build().unwrap();
    let x = Tensor::zeros(&gpu, &[4], DType::F32).unwrap();
    let first = start(&gpu);
    let refusal = Profiler::start(&gpu, &Roofs::new(1.0, 1.0).unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("one profiler at a time"));
    x.add(&x).unwrap();
    assert_eq!(calls(&first.finish().unwrap()), 1);

    let dropped = start(&gpu);
    x.add(&x).unwrap();
    drop(dropped);
    let empty = start(&gpu).finish().unwrap();
    assert_eq!((calls(&empty), empty.seconds()), (0, 0.0));
}
