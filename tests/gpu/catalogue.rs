//! What holds for all of the catalogue. tests/cases.rs runs its cases one by one.

use std::collections::HashSet;

use ridgepoint::Error;
use ridgepoint::internal::cases::{Check, Selection, catalogue, checks_for};
use ridgepoint::internal::runtime::Family;

use crate::support::{assert_matches_twin, gpu, gpu_with};

fn selected(quick: bool) -> Vec<Check> {
    checks_for(gpu(), &Selection { quick, families: true, ..Selection::default() })
}

/// The runtime cuts grids at the device's limit and by time, so no kernel may take its dispatch for the whole grid.
#[test]
#[ignore = "slow"]
fn every_variant_survives_a_cut_grid() {
    let mut cut = HashSet::new();
    for check in selected(false) {
        let run = check.run.unwrap();
        let grids = || run.trace.dispatches.iter().filter(|dispatch| dispatch.groups > 1);
        let Some(fewest_groups) = grids().map(|dispatch| dispatch.groups).min() else { continue };
        let is_cheap = grids().all(|dispatch| dispatch.groups < 100 * fewest_groups);
        if is_cheap && grids().filter(|dispatch| cut.insert((dispatch.kernel.name(), run.trace.chosen()))).count() > 0 {
            let mut capabilities = run.gpu.capabilities().clone();
            capabilities.max_groups = fewest_groups / 2;
            assert_matches_twin(
                &run.gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities)),
                &check.case,
            );
        }
    }
    assert!(!cut.is_empty(), "no selected case has more than one workgroup");
}

/// The kernels for CPU drivers prefetch on some processors and not on others. Any adapter can run them both ways.
#[test]
#[ignore = "slow"]
fn results_do_not_depend_on_prefetching() {
    for prefetches in [false, true] {
        let gpu = gpu_with(|own| (own.family, own.workarounds.prefetch_gathers) = (Family::Software, prefetches));
        let attention = ["attention:2x1x70x32:f16", "attention:2x1x70x16"];
        for name in ["linear:1x100x264:bf16", "linear:3x70x100", "sum:8x4096"].into_iter().chain(attention) {
            let case = catalogue::parse(name).unwrap();
            let kernel = case.trace(&gpu).unwrap().dispatches.remove(0).kernel.to_string();
            // A sum prefetches only with 64-bit loads.
            let can_prefetch = gpu.capabilities().int64 || !name.starts_with("sum");
            assert_eq!(kernel.contains("PREFETCH"), prefetches && can_prefetch, "{kernel}");
            assert_matches_twin(&gpu, &case);
        }
    }
}

/// Around the lengths at which a software adapter's rows take another number of registers, or two passes.
#[test]
fn rows_near_the_end_of_the_registers_match_their_twins() {
    for name in ["softmax:3x1025", "rms_norm:3x2048", "softmax:3x2049"] {
        assert_matches_twin(gpu(), &catalogue::parse(name).unwrap());
    }
}

/// Metal reports success for work that its watchdog ended.
#[test]
#[ignore = "slow"]
fn work_that_never_ran_fails_its_check() {
    for check in selected(true) {
        let idle = check.run.unwrap().gpu.with_overrides(|overrides| overrides.skip_dispatches = true);
        assert!(matches!(check.case.verify(&idle), Err(Error::WrongResult { .. })), "{}", check.case.name);
    }
}
