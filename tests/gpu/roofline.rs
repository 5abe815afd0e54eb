//! The probes and surveys. Each probe checks its own results, and nothing here depends on a speed.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ridgepoint::internal::cases::{Effort, bench_over, catalogue};
use ridgepoint::internal::runtime::{Capabilities, Family, Kernel, SOURCES};
use ridgepoint::roofline::{Probe, Report, Status, Survey};
use ridgepoint::{Clock, Error, Gpu};

use crate::support::untuned;

/// A device of its own, since a survey releases the pool and times whatever any thread records.
fn own_gpu(lower: impl FnOnce(&mut Capabilities)) -> Gpu {
    let gpu = untuned().build().unwrap();
    let mut capabilities = gpu.capabilities().clone();
    lower(&mut capabilities);
    gpu.with_overrides(|overrides| overrides.capabilities = Some(capabilities))
}

fn quick<'a>(gpu: &Gpu, probes: &[Probe]) -> Survey<'a> {
    Survey::new(gpu).quick(true).probes(probes).sustain_for(Duration::from_millis(50))
}

fn every_probe() -> Vec<Probe> {
    [Probe::FULL, &[Probe::Sustain]].concat()
}

#[track_caller]
fn assert_sound(report: &Report, probes: &[Probe]) {
    assert_eq!(report.failures().collect::<Vec<_>>(), []);
    for &probe in probes {
        let finding = report.finding(probe).unwrap();
        let is_optional = [Probe::F16, Probe::F64, Probe::Matrix].contains(&probe);
        if !(is_optional && finding.status() == Status::Unsupported) {
            let first = &finding.readings()[0];
            assert!(
                finding.status() == Status::Measured && first.value() > 0.0 && first.value().is_finite(),
                "{probe}"
            );
        }
    }
}

#[test]
#[ignore = "slow"]
fn every_probe_verifies_and_survives_saving() {
    let report = quick(&own_gpu(|_| {}), &every_probe()).core_kernels(true).run().unwrap();
    assert_sound(&report, &every_probe());
    assert!(report.kernels().len() == 5 && report.kernels().iter().all(|kernel| kernel.roof_share() > Some(0.0)));
    let read = report.reading(Probe::Read).unwrap();
    assert!(read.samples() >= Some(3) && read.spread() >= Some(0.0));
    assert_eq!(Report::from_json(&report.json()).unwrap().to_string(), report.to_string());
}

#[test]
#[ignore = "slow"]
fn the_shapes_for_real_gpus_verify_too_over_several_bindings() {
    let gpu = own_gpu(|capabilities| {
        (capabilities.family, capabilities.discrete, capabilities.max_binding_bytes) =
            (Family::Unknown, false, 2 << 20);
    });
    let probes: Vec<_> = Probe::FULL.iter().copied().filter(|&probe| probe != Probe::Cpu).collect();
    assert_sound(&quick(&gpu, &probes).run().unwrap(), &probes);
}

#[test]
#[ignore = "slow"]
fn the_probes_reach_every_shader_of_theirs() {
    let gpu = own_gpu(|_| {});
    let recording = gpu.record_events(Clock::Wall).unwrap();
    use Probe::{BankConflicts, Dispatch, Divergence, Int8, Intensity, Latency, Matrix, Stride};
    quick(&gpu, &[BankConflicts, Dispatch, Divergence, Int8, Intensity, Latency, Matrix, Stride]).run().unwrap();
    let kernels: HashSet<_> =
        pollster::block_on(recording.finish()).unwrap().into_iter().map(|event| event.kernel).collect();
    let reached = Kernel::files_behind(&kernels).unwrap();
    let files = SOURCES.iter().map(|source| source.0).filter(|file| file.starts_with("probes/"));
    let missed: Vec<_> = files.filter(|&file| !reached.contains(&file.into())).collect();
    let unsupported = gpu.capabilities().matrix_tile.is_none().then_some("probes/matrix.wgsl");
    assert_eq!(missed, unsupported.as_slice());
}

#[test]
fn work_that_never_ran_gives_no_figure() {
    let gpu = own_gpu(|_| {}).with_overrides(|overrides| overrides.skip_dispatches = true);
    // A transfer needs no dispatch.
    let probes: Vec<_> = every_probe().into_iter().filter(|&probe| probe != Probe::Transfer).collect();
    let report = quick(&gpu, &probes).cases(["add:64x64"]).run().unwrap();
    assert_eq!(report.findings().len(), probes.len());
    for finding in report.findings() {
        let has_figures = !finding.readings().is_empty() || !finding.curves().is_empty();
        assert!(finding.status() != Status::Measured && !has_figures, "{finding:?}");
    }
    assert_eq!((report.roofs(), report.verdict(), report.kernels()[0].seconds()), (None, None, None));
    let json: serde_json::Value = serde_json::from_str(&report.json()).unwrap();
    assert!(json["roofs"]["f32_flops_per_s"].is_null() && json["roofs"]["f32_flops_per_s_reason"].is_string());
    assert_eq!(json["kernels"][0]["verified"], false);
}

#[test]
fn what_the_device_lacks_is_unsupported_and_never_zero() {
    let gpu =
        own_gpu(|capabilities| (capabilities.f16, capabilities.f64, capabilities.matrix_tile) = (false, false, None));
    let report = quick(&gpu, &[Probe::F16, Probe::F64, Probe::Matrix]).run().unwrap();
    let outcomes = report.findings().iter().map(|finding| (finding.status(), finding.readings().len()));
    assert_eq!(outcomes.collect::<Vec<_>>(), [(Status::Unsupported, 0); 3]);
    assert_eq!(report.to_string().matches("unsupported").count(), 3);
}

#[test]
fn a_probe_that_fails_does_not_lose_the_others() {
    let gpu = untuned().memory_limit(1 << 20).build().unwrap();
    let report = quick(&gpu, &[Probe::Read, Probe::Dispatch]).run().unwrap();
    assert!(
        matches!(report.failures().collect::<Vec<_>>()[..], [("read", cause)] if cause.contains("out of GPU memory"))
    );
    assert_eq!(report.finding(Probe::Dispatch).unwrap().status(), Status::Measured);
}

#[test]
#[ignore = "slow"]
fn probes_keep_to_the_budget() {
    let gpu = own_gpu(|_| {});
    let report = Survey::new(&gpu).probes(&[Probe::Triad]).memory_budget(20 << 20).run().unwrap();
    assert_sound(&report, &[Probe::Triad]);
    assert!(gpu.statistics().peak_bytes() <= 20 << 20 && gpu.statistics().live_bytes() == 0, "{:?}", gpu.statistics());
    assert!(matches!(Survey::new(&gpu).memory_budget(1 << 20).run(), Err(Error::InvalidArgument { .. })));
}

#[test]
fn a_stopped_survey_reports_what_is_done() {
    let stop = Arc::new(AtomicBool::new(false));
    let survey = quick(&own_gpu(|_| {}), Probe::ROOFS).stop_on(Arc::clone(&stop));
    let report = survey
        .on_progress(|step| stop.store(step.description() == Probe::Write.description(), Ordering::Relaxed))
        .run()
        .unwrap();
    let statuses: Vec<_> = report.findings().iter().map(|finding| finding.status()).collect();
    assert_eq!((statuses, report.is_interrupted()), (vec![Status::Measured, Status::Interrupted], true));
}

#[test]
fn a_cold_case_takes_copies_of_its_data_that_fill_the_working_set() {
    let peak = |cold| {
        let gpu = own_gpu(|_| {});
        let case = catalogue::parse("add:256x256").unwrap();
        let effort = Effort::QUICK;
        pollster::block_on(bench_over(&gpu, &case, effort, cold)).unwrap();
        gpu.statistics().peak_bytes()
    };
    assert!(peak(0) < 2 << 20 && (8 << 20..10 << 20).contains(&peak(8 << 20)));
}
