//! Each case of the catalogue as a test of its own, under the name that `ridgepoint check` gives it.
//!
//! `case::NAME` runs the plan that this adapter gets by default, and the variants that no earlier case reaches, those of
//! other GPUs included. `every_variant::NAME` is slow, and runs all that `ridgepoint check --families` does.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Failed, Trial};
use ridgepoint::internal::cases::{Check, Selection, catalogue, checks_for};
use ridgepoint::internal::runtime::Kernel;
use ridgepoint::{DType, Gpu, Tuning};

/// It opens on first use, so listing the tests needs no adapter.
static GPU: LazyLock<Gpu> = LazyLock::new(|| {
    Gpu::builder().tuning(Tuning::Off).poison_workgroups(true).build().unwrap_or_else(|error| panic!("{error}"))
});

static EVERY_CHECK: LazyLock<Vec<Check>> = LazyLock::new(|| checks(false));

static QUICK_CHECKS: LazyLock<Vec<Check>> = LazyLock::new(|| {
    let is_default =
        |check: &Check| check.planned_as.is_none() && check.run.as_ref().ok().and_then(|run| run.variant).is_none();
    let defaults = checks(false).into_iter().filter(is_default);
    defaults.chain(checks(true).into_iter().filter(|check| !is_default(check))).collect()
});

fn main() -> ExitCode {
    let mut trials = vec![
        Trial::test("no_two_cases_share_a_name", no_two_cases_share_a_name),
        Trial::test("the_quick_tests_run_every_operation", the_quick_tests_run_every_operation),
        Trial::test("the_quick_tests_run_every_format", the_quick_tests_run_every_format),
    ];
    for (prefix, checks, is_slow) in [("case", &QUICK_CHECKS, false), ("every_variant", &EVERY_CHECK, true)] {
        trials.extend(catalogue::checks().into_iter().map(|case| {
            Trial::test(format!("{prefix}::{}", case.name), move || verify(checks, &case.name))
                .with_ignored_flag(is_slow)
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn checks(quick: bool) -> Vec<Check> {
    checks_for(&GPU, &Selection { quick, families: true, ..Selection::default() })
}

/// Holds those of `checks` that belong to the case `name` to its twin.
fn verify(checks: &[Check], name: &str) -> Result<(), Failed> {
    let checks: Vec<_> = checks.iter().filter(|check| check.case.name == name).collect();
    assert!(!checks.is_empty(), "nothing runs this case");
    let failure = |check: &Check| {
        let error = pollster::block_on(check.verify()).err()?;
        Some(format!("{:?}, planned for {}: {error}", check.variants(), check.planned_as.unwrap_or("this adapter")))
    };
    let failures: Vec<_> = checks.into_iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(()) } else { Err(format!("on {}:\n{}", GPU.adapter(), failures.join("\n")).into()) }
}

fn quick_kernels() -> impl Iterator<Item = &'static Kernel> {
    let runs = QUICK_CHECKS.iter().flat_map(|check| &check.run);
    runs.flat_map(|run| &run.trace.dispatches).map(|dispatch| &dispatch.kernel)
}

fn no_two_cases_share_a_name() -> Result<(), Failed> {
    let (names, mut seen) = (catalogue::checks().into_iter().map(|case| case.name), HashSet::new());
    let repeated: Vec<_> = names.filter(|name| !seen.insert(name.clone())).collect();
    assert!(repeated.is_empty(), "tell these apart with `Case::named`: {repeated:#?}");
    Ok(())
}

/// Every case runs, and the cases reach every shader that an operation runs on this adapter.
fn the_quick_tests_run_every_operation() -> Result<(), Failed> {
    let cases: HashSet<_> = QUICK_CHECKS.iter().map(|check| &check.case.name).collect();
    assert!(catalogue::checks().iter().all(|case| cases.contains(&case.name)));

    let shaders: HashSet<_> = quick_kernels().map(Kernel::name).collect();
    for recipe in catalogue::recipes() {
        let trace = (recipe.build)(&vec![64; recipe.sizes.len()], DType::F32).trace(&GPU)?;
        let missed =
            trace.dispatches.iter().map(|dispatch| dispatch.kernel.name()).find(|name| !shaders.contains(name));
        assert_eq!(missed, None, "no quick test runs this shader of {}", recipe.operation);
    }
    Ok(())
}

fn the_quick_tests_run_every_format() -> Result<(), Failed> {
    let files = Kernel::files_behind(quick_kernels().collect::<HashSet<_>>())?;
    let missed: Vec<_> = DType::ALL.iter().filter(|dtype| !files.contains(&format!("dtypes/{dtype}.wgsl"))).collect();
    assert!(missed.is_empty(), "no quick test runs {missed:?}");
    Ok(())
}
