//! `ridgepoint check`: runs every kernel variant that the adapter supports against its twin.

use std::collections::HashSet;
use std::time::Instant;

use ridgepoint::internal::cases::{Check, Selection, checks_for};
use ridgepoint::internal::units::format;
use ridgepoint::{Error, Gpu, Tuning};
use serde_json::json;

use crate::adapter_args::AdapterArgs;
use crate::failure::{Failure, Outcome};
use crate::output::{Output, bold, fields, paragraphs};
use crate::progress::Progress;
use crate::stop;

/// The failures that the text shows. One broken kernel can fail hundreds of checks.
const SHOWN_FAILURES: usize = 20;

const ADVICE: &str = "Please include this output in a bug report. Until the fault is mended, setting \
    RIDGEPOINT_DISABLE to subgroups, f16 or matrix-units may avoid it.";

#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases or variants whose names contain one of these
    #[arg(value_name = "TEXT")]
    names: Vec<String>,

    /// Run each variant of each kernel once, instead of on every case
    #[arg(long)]
    quick: bool,

    /// Also run the plans that other families of GPU get, within this adapter's limits
    #[arg(long)]
    families: bool,

    /// Ask for WebGPU's default limits and no optional feature
    #[arg(long)]
    webgpu_defaults: bool,

    /// Fill workgroup memory with NaN before each kernel starts
    #[arg(long)]
    poison: bool,

    /// Drop every dispatch, as a driver's watchdog does, to show that the checks notice
    #[arg(long, hide = true)]
    skip_dispatches: bool,

    #[command(flatten)]
    adapter: AdapterArgs,
}

pub fn run(args: &Args, output: Output) -> Outcome {
    let start = Instant::now();
    let gpu = args
        .adapter
        .builder()
        .tuning(Tuning::Off)
        .webgpu_defaults(args.webgpu_defaults)
        .poison_workgroups(args.poison)
        .build()?;
    let gpu = gpu.with_overrides(|overrides| overrides.skip_dispatches = args.skip_dispatches);
    let checks = checks_for(&gpu, &Selection { names: args.names.clone(), quick: args.quick, families: args.families });
    if checks.is_empty() {
        return Err(Failure::Usage(format!("no case or variant is named like \"{}\"", args.names.join("\" or \""))));
    }

    let (passed, failures) = verify(&checks);
    let (failed, not_run) = (failures.len(), checks.len() - passed - failures.len());
    let variants = checks.iter().flat_map(Check::variants).collect::<HashSet<_>>().len();
    let (pipelines, seconds) = (gpu.statistics().pipelines(), start.elapsed().as_secs_f64());
    let adapter = gpu.adapter();
    let json = json!({
        "format": 1,
        "version": env!("CARGO_PKG_VERSION"),
        "adapter": {
            "name": adapter.name(),
            "backend": adapter.backend().to_string(),
            "software": adapter.is_software(),
            "driver": adapter.driver(),
            "features": features(&gpu),
        },
        "passed": passed,
        "failed": failed,
        "not_run": not_run,
        "variants": variants,
        "pipelines": pipelines,
        "seconds": seconds,
        "failures": failures.iter().map(|(check, error)| json!({
            "case": check.case.name,
            "variants": check.variants(),
            "planned_as": check.planned_as,
            "fault": fault(error),
        })).collect::<Vec<_>>(),
    });
    output.print(&json, || {
        let mut blocks = vec![heading(&gpu)];
        blocks.extend(failures.iter().take(SHOWN_FAILURES).map(|(check, error)| describe(check, error)));
        if failed > SHOWN_FAILURES {
            blocks.push(format!("{} more failures are in the output of --json.", failed - SHOWN_FAILURES));
        }
        let not_run = if not_run > 0 { format!(", {not_run} not run") } else { String::new() };
        let counts = bold(format!("{passed} passed, {failed} failed{not_run}"));
        blocks.push(format!("{counts} ({variants} variants, {pipelines} pipelines, {})", format::seconds(seconds)));
        paragraphs(blocks)
    })?;
    match failed {
        0 if not_run > 0 => Err(Failure::Failed("interrupted".into())),
        0 => Ok(()),
        _ => Err(Failure::Failed(format!("{failed} of {} checks failed. {ADVICE}", checks.len()))),
    }
}

/// Runs `checks` until Ctrl-C or the loss of the device, and returns how many passed and which failed.
fn verify(checks: &[Check]) -> (usize, Vec<(&Check, Error)>) {
    stop::on_ctrl_c();
    let progress = Progress::new(checks.len());
    let (mut passed, mut failures) = (0, Vec::new());
    for check in checks.iter().take_while(|_| !stop::is_requested()) {
        let name = format!("{} {}", check.case.name, check.variants().join(" "));
        // A driver that crashes leaves nothing else to say which check it was, or which had failed.
        log::debug!("checking {name}");
        progress.begin(name);
        match pollster::block_on(check.verify()) {
            Ok(()) => passed += 1,
            Err(error) => {
                log::debug!("failed: {error}");
                failures.push((check, error));
            }
        }
        if matches!(failures.last(), Some((_, Error::DeviceLost { .. }))) {
            break;
        }
    }
    (passed, failures)
}

fn heading(gpu: &Gpu) -> String {
    let adapter = gpu.adapter();
    let or = |text: String, absent: &str| if text.is_empty() { absent.to_owned() } else { text };
    fields([
        ("Adapter", adapter.to_string()),
        ("Driver", or(adapter.driver().to_owned(), "not reported")),
        ("Features", or(features(gpu).join(", "), "none")),
        ("Version", format!("{} on {} {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH)),
    ])
}

/// The optional features that kernels may use on `gpu`.
fn features(gpu: &Gpu) -> Vec<String> {
    let capabilities = gpu.capabilities();
    let subgroups = capabilities.subgroups.map(|(least, most)| match least == most {
        true => format!("subgroups of {least}"),
        false => format!("subgroups of {least} to {most}"),
    });
    let matrix_units = capabilities.matrix_tile.map(|side| format!("{side}x{side} matrix units"));
    [subgroups, capabilities.f16.then(|| "f16".to_owned()), matrix_units].into_iter().flatten().collect()
}

fn describe(check: &Check, error: &Error) -> String {
    let variants = check.variants();
    let variants = if variants.is_empty() { "the only one".to_owned() } else { variants.join(", ") };
    let planned_as = check.planned_as.map(|preset| format!(" (planned as for {preset})")).unwrap_or_default();
    format!("{} {}\n  Variant: {variants}{planned_as}\n  Fault:   {}", bold("FAILED"), check.case.name, fault(error))
}

fn fault(error: &Error) -> String {
    match error {
        Error::WrongResult { detail, .. } => detail.clone(),
        other => other.to_string(),
    }
}
