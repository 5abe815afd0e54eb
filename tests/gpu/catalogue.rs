//! Every case of the catalogue, on every variant.

use std::collections::HashSet;

use ridgepoint::Error;
use ridgepoint::internal::cases::{Check, Selection, catalogue, checks_for};

use crate::support::{assert_matches_twin, gpu, gpu_with};

/// `CHECK=softmax` limits the tests to the cases and variants whose names contain that.
fn selected(quick: bool) -> Vec<Check> {
    let names = Vec::from_iter(std::env::var("CHECK"));
    let checks = checks_for(gpu(), &Selection { names: names.clone(), quick, families: true });
    assert!(!checks.is_empty(), "nothing is named like {names:?}");
    checks
}

#[test]
fn every_variant_matches_its_twin() {
    let failure = |check: &Check| {
        let error = pollster::block_on(check.verify()).err()?;
        let planned_as = check.planned_as.unwrap_or("this adapter");
        Some(format!("{} {:?}, planned for {planned_as}: {error}", check.case.name, check.variants()))
    };
    let failures: Vec<_> = selected(false).iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "on {}:\n{}", gpu().adapter(), failures.join("\n"));
}

/// The runtime cuts grids at the device's limit and by time, so no kernel may take its dispatch for the whole grid.
#[test]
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

/// Lavapipe's kernels prefetch on some processors and not on others, so this runs the way that the rest do not.
#[test]
fn results_do_not_depend_on_prefetching() {
    let gpu = gpu_with(|capabilities| capabilities.workarounds.prefetch_gathers ^= capabilities.scalar_loads);
    let attention = ["attention:2x1x70x32:f16", "attention:2x1x70x16"];
    for name in ["linear:1x100x264:bf16", "linear:3x70x100", "sum:8x4096"].into_iter().chain(attention) {
        assert_matches_twin(&gpu, &catalogue::parse(name).unwrap());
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
fn work_that_never_ran_fails_its_check() {
    for check in selected(true) {
        let idle = check.run.unwrap().gpu.with_overrides(|overrides| overrides.skip_dispatches = true);
        assert!(matches!(check.case.verify(&idle), Err(Error::WrongResult { .. })), "{}", check.case.name);
    }
}
