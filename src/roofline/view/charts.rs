//! The roofline and the curves, as charts.

use crate::Cost;
use crate::chart::{Axis, Chart, Series};
use crate::roofline::{Curve, Point, Probe, Report, Roofs, Unit};
use crate::runtime::Arithmetic;
use crate::units::format;

/// A kernel on the roofline: its FLOPs a byte, its FLOP/s and its label.
pub(super) type Marker = (f64, f64, String);

pub(super) fn marker(label: &str, cost: Cost, seconds: f64) -> Marker {
    (cost.flops() / cost.bytes(), cost.flops() / seconds, label.to_owned())
}

/// The intensities that a roofline spans.
#[derive(Clone, Copy)]
pub(super) struct Span(f64, f64);

impl Span {
    /// Room for each of `markers`, and for a stretch of each roof beyond its ridge.
    pub fn around<'a>(roofs: impl IntoIterator<Item = Roofs>, markers: impl IntoIterator<Item = &'a Marker>) -> Self {
        let ridges = roofs.into_iter().map(|roofs| 4.0 * roofs.for_kernel(Arithmetic::MatrixUnits).ridge_point());
        let places = ridges.chain(markers.into_iter().map(|marker| marker.0)).filter(|x| x.is_normal());
        places.fold(Self(0.125, 600.0), |Self(low, high), x| Self(low.min(x / 1.5), high.max(x * 1.5)))
    }

    fn line(self, bytes_per_s: f64, flops_per_s: f64) -> [(f64, f64); 3] {
        let ridge = (flops_per_s / bytes_per_s).max(self.0).min(self.1);
        [self.0, ridge, self.1].map(|x| (x, flops_per_s.min(x * bytes_per_s)))
    }

    /// A chart of measured roofs, to which more can be added.
    pub fn chart(self, title: &str, roofs: Option<Roofs>) -> Chart {
        let mut chart = Chart::new(title, Axis::log("FLOP a byte"), Axis::log("FLOP/s"));
        if let Some(roofs) = roofs {
            let (bandwidth, flops) = (roofs.memory_bytes_per_s(), roofs.f32_flops_per_s());
            let name = format!("Measured: {}, {}", format::bandwidth(bandwidth), format::flops(flops));
            chart = chart.series(Series::line(name, self.line(bandwidth, flops)));
            if let Some(matrix) = roofs.matrix_flops_per_s().filter(|&matrix| matrix > flops) {
                chart = chart.series(Series::line(
                    format!("Matrix units: {}", format::flops(matrix)),
                    self.line(bandwidth, matrix),
                ));
            }
        }
        chart
    }
}

fn markers(report: &Report) -> Vec<Marker> {
    let kernels = report.kernels();
    let placed = kernels.iter().filter_map(|kernel| {
        // The operation alone is label enough, unless several cases share it.
        let operation = |case: &'_ str| case.split(':').next().unwrap_or_default().to_owned();
        let own = operation(kernel.case());
        let is_alone = kernels.iter().filter(|other| operation(other.case()) == own).nth(1).is_none();
        Some(marker(if is_alone { &own } else { kernel.case() }, kernel.cost(), kernel.seconds()?))
    });
    placed.collect()
}

pub fn roofline(report: &Report) -> Chart {
    let markers = markers(report);
    let span = Span::around(report.roofs(), &markers);
    let mut chart = span.chart(&format!("Roofline of {}", report.adapter_name()), report.roofs());
    if let Some(sheet) = &report.0.datasheet
        && let (Some(bandwidth), Some(flops)) = (sheet.bandwidth_bytes_per_s.high(), sheet.f32_flops_per_s.high())
    {
        let name = format!("Datasheet: {}, {}", format::bandwidth(bandwidth), format::flops(flops));
        chart = chart.series(Series::dashed(name, span.line(bandwidth, flops)));
    }
    for sweep in report.finding(Probe::Intensity).iter().flat_map(|finding| finding.curves()) {
        chart = chart.series(Series::line(sweep.name(), sweep.points().iter().map(place)));
    }
    if markers.is_empty() { chart } else { chart.series(Series::points("Kernels", markers)) }
}

/// The measured roofs and the kernels of several labelled reports, each in its own colour.
pub fn rooflines(reports: &[(String, Report)]) -> Chart {
    let markers: Vec<_> = reports.iter().map(|(_, report)| markers(report)).collect();
    let span = Span::around(reports.iter().filter_map(|(_, report)| report.roofs()), markers.iter().flatten());
    let mut chart = span.chart("Rooflines", None);
    for (index, ((label, report), mut markers)) in reports.iter().zip(markers).enumerate() {
        let line =
            report.roofs().into_iter().flat_map(|roofs| span.line(roofs.memory_bytes_per_s(), roofs.f32_flops_per_s()));
        markers.iter_mut().filter(|_| index > 0).for_each(|marker| marker.2.clear());
        chart = chart.series(Series::line(label, line).colour(index)).series(Series::points("", markers).colour(index));
    }
    chart
}

/// Labelled curves on the axes of the first.
pub(super) fn curves<'a>(curves: impl IntoIterator<Item = (&'a str, &'a Curve)>) -> Chart {
    let curves: Vec<_> = curves.into_iter().collect();
    let first = curves[0].1;
    let x = match first.x_unit() {
        Unit::Seconds => Axis::linear(format!("{} in seconds", first.x_name())),
        Unit::Bytes => Axis::log2(first.x_name()).ticks(format::memory),
        _ => Axis::log2(first.x_name()).ticks(format::exact),
    };
    let y = match first.unit() {
        Unit::Seconds => Axis::log("Time").ticks(format::seconds),
        Unit::BytesPerSecond => Axis::log("Bytes a second"),
        _ if first.x_unit() == Unit::Seconds => Axis::linear("FLOP/s"),
        _ => Axis::log("FLOP/s"),
    };
    let title = if curves.iter().all(|(_, curve)| curve.name() == first.name()) { first.name() } else { "Rates" };
    curves.iter().fold(Chart::new(title, x, y), |chart, (label, curve)| {
        chart.series(Series::line(if *label == title { "" } else { label }, curve.points().iter().map(place)))
    })
}

fn place(point: &Point) -> (f64, f64) {
    (point.x(), point.value())
}
