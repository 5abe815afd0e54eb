//! The layout of one report.

use super::{Block, Document, cell, charts, spread_text};
use crate::Clock;
use crate::notes::those_that_hold;
use crate::roofline::report::Listed;
use crate::roofline::{Bound, Curve, Finding, KernelTiming, Probe, Reading, Report, Status, Unit};
use crate::units::format;

const BAR_WIDTH: f64 = 30.0;
const NOISY_SPREAD: f64 = 0.1;

/// The probes in the table of roofs.
const LISTED: [Probe; 8] =
    [Probe::Read, Probe::Write, Probe::Copy, Probe::Triad, Probe::F32, Probe::F64, Probe::Matrix, Probe::Int8];

pub fn of_report(report: &Report) -> Document {
    document(report, false)
}

/// The same with each case's variants and first call.
pub fn of_bench(report: &Report) -> Document {
    document(report, true)
}

fn document(report: &Report, detailed: bool) -> Document {
    let mut document = Document::about(&report.0.adapter);
    document.add_to_opening(report.machine().to_string());
    document.add_to_opening(report.verdict().unwrap_or_default());
    if report.roofs().is_some() {
        document.blocks.push(Block::Chart(charts::roofline(report)));
    }
    let rows = LISTED.iter().filter_map(|&probe| roof_row(report, probe)).collect();
    document.table(Some("Roofs"), &["Roof", ">Measured", ">Datasheet", ">Share", ">Spread", ">Samples"], rows);

    let headings = ["Kernel", ">Time", ">Share", "Roof", ">Rate", ">Spread", ">Samples", ">First call", "Variants"];
    let rows = report.kernels().iter().map(|kernel| kernel_row(kernel, detailed)).collect();
    document.table(Some("Kernels"), &headings, rows);

    let failures: Vec<_> = report.failures().map(|(name, cause)| format!("{name} failed: {cause}")).collect();
    document.paragraph(failures.join("\n"));
    let ridge = report.roofs().map(|roofs| {
        format!("Ridge point: {} FLOP/byte. A kernel below it is bound by memory.", format::number(roofs.ridge_point()))
    });
    document.paragraph(ridge.into_iter().chain(notes(report)).collect::<Vec<_>>().join(" "));

    let is_listed = |finding: &Finding| LISTED.iter().any(|probe| probe.name() == finding.probe());
    let others =
        report.findings().iter().filter(|finding| !is_listed(finding) || finding.status() == Status::Unsupported);
    document.table(
        Some("Probes"),
        &["Probe", ">Measured", ">Spread", ">Samples", "Note"],
        others.flat_map(finding_rows).collect(),
    );
    for finding in report.findings() {
        for curves in finding.curves().chunk_by(|a, b| (a.x_name(), a.unit()) == (b.x_name(), b.unit())) {
            document
                .blocks
                .push(Block::Heading(cell(finding.probe().parse().ok(), |probe: Probe| probe.description().into())));
            document.blocks.push(Block::Chart(charts::curves(curves.iter().map(|curve| (curve.name(), curve)))));
            for curve in curves {
                let headings =
                    [&format!(">{}", curve.x_name()), &format!(">{}", curve.name()), ">Spread", ">Samples", ""];
                document.table(None, &headings, curve_rows(curve));
            }
        }
    }
    document
}

fn listed(sheet: &Listed, probe: Probe) -> Option<(f64, f64)> {
    match probe {
        Probe::F32 => sheet.f32_flops_per_s.range(),
        Probe::F64 => sheet.f64_flops_per_s.range(),
        Probe::Matrix => sheet.dense_matrix_f16_flops_per_s.range(),
        Probe::Int8 => None,
        _ => sheet.bandwidth_bytes_per_s.range(),
    }
}

fn roof_row(report: &Report, probe: Probe) -> Option<Vec<String>> {
    let Some(reading) = report.reading(probe) else {
        let finding =
            report.finding(probe).filter(|finding| matches!(finding.status(), Status::Failed | Status::Interrupted))?;
        return Some(status_row(finding, 6));
    };
    let range = report.0.datasheet.as_ref().and_then(|sheet| listed(sheet, probe));
    let mut row = reading_cells(&reading);
    row.push(range.map_or("none".into(), |(low, high)| format::range(low, high, |rate| reading.unit().format(rate))));
    row.push(cell(range, |(low, high)| format::range(reading.value() / high, reading.value() / low, format::percent)));
    // The noise goes last, where a phone cuts the table off.
    row[2..].rotate_left(2);
    Some(row)
}

fn reading_cells(reading: &Reading) -> Vec<String> {
    let (value, samples) = (reading.unit().format(reading.value()), cell(reading.samples(), |count| count.to_string()));
    vec![reading.name().to_owned(), value, cell(reading.spread(), spread_text), samples]
}

pub(super) fn status_text(status: Status) -> String {
    format!("{status:?}").to_lowercase()
}

fn status_row(finding: &Finding, columns: usize) -> Vec<String> {
    let mut row = vec![finding.probe().to_owned(), status_text(finding.status())];
    row.resize(columns, String::new());
    row
}

fn finding_rows(finding: &Finding) -> Vec<Vec<String>> {
    let row = |reading: &Reading| [reading_cells(reading), vec![reading.note().to_owned()]].concat();
    let mut rows: Vec<_> = finding.readings().iter().map(row).collect();
    if finding.status() != Status::Measured {
        // A failure's cause is long, and gets a paragraph.
        let reason = finding.reason().filter(|_| finding.status() == Status::Unsupported);
        rows.push([status_row(finding, 4), vec![cell(reason, str::to_owned)]].concat());
    }
    rows
}

fn kernel_row(kernel: &KernelTiming, detailed: bool) -> Vec<String> {
    let rate = |seconds: f64| {
        let (flops, bytes) = (kernel.cost().flops() / seconds, kernel.cost().bytes() / seconds);
        match kernel.bound() {
            Some(Bound::Compute) => format::flops(flops),
            Some(Bound::Memory) => format::bandwidth(bytes),
            None => format!("{}, {:>9}", format::flops(flops), format::bandwidth(bytes)),
        }
    };
    vec![
        kernel.case().to_owned(),
        kernel.seconds().map_or("failed".into(), format::seconds),
        cell(kernel.roof_share(), format::percent),
        cell(kernel.bound(), |bound| bound.to_string()),
        cell(kernel.seconds().filter(|_| kernel.cost().bytes() > 0.0), rate),
        cell(kernel.spread(), spread_text),
        cell(kernel.samples, |count| count.to_string()),
        cell(kernel.first_call_seconds.filter(|_| detailed), format::seconds),
        if detailed { kernel.variants.join(" ") } else { String::new() },
    ]
}

fn curve_rows(curve: &Curve) -> Vec<Vec<String>> {
    // A long run has more points than anyone would read. Its chart and its JSON have them all.
    let step = if curve.x_unit() == Unit::Seconds { curve.points().len().div_ceil(12).max(1) } else { 1 };
    let peak = curve.peak();
    let rows = curve.points().iter().step_by(step).map(|point| {
        let bar = "▪".repeat((point.value() / peak * BAR_WIDTH).ceil().clamp(0.0, BAR_WIDTH) as usize);
        let (x, value) = (curve.x_unit().format(point.x()), curve.unit().format(point.value()));
        vec![x, value, spread_text(point.spread()), point.samples().to_string(), bar]
    });
    rows.collect()
}

fn notes(report: &Report) -> Vec<String> {
    let roofs = Probe::ROOFS.iter().filter_map(|&probe| report.reading(probe)?.clock());
    let by_wall =
        roofs.chain(report.kernels().iter().filter_map(|kernel| kernel.clock)).any(|clock| clock == Clock::Wall);
    let in_cache = |kernel: &KernelTiming| {
        !kernel.cold && kernel.bound() == Some(Bound::Memory) && kernel.roof_share().is_some_and(|share| share > 1.0)
    };
    let is_noisy = |probe: &Probe| report.reading(*probe).is_some_and(|roof| roof.spread() > Some(NOISY_SPREAD));
    let notes = [
        (
            !report.is_quick() && Probe::ROOFS.iter().any(is_noisy),
            "The roofs were unsteady, so the machine may be busy.",
        ),
        (report.is_interrupted(), "The run was interrupted, and this is what was done."),
        (report.reading(Probe::Copy).is_some(), "A GB is 10^9 bytes, and a copy counts its read and its write."),
        (
            report.kernels().iter().any(|kernel| kernel.seconds().is_some()),
            "Each timed kernel matched its f64 reference.",
        ),
        (report.kernels().iter().any(in_cache), "A share above 100% ran from a cache; --cold prevents that."),
        (by_wall, "Some times are by the wall clock, as the device's timestamps were missing or disagreed with it."),
    ];
    let sheet = report.0.datasheet.iter().filter(|_| report.verdict().is_some()).flat_map(|sheet| sheet.notes.clone());
    those_that_hold(&notes).into_iter().chain(sheet).collect()
}
