//! A GPU's figures, from a report or from the datasheet table.

use ridgepoint::internal::machine::Machine;
use ridgepoint::internal::notes::those_that_hold;
use ridgepoint::internal::units::format;
use ridgepoint::roofline::{Health, Probe, Report};
use ridgepoint::specs::{Datasheet, Form, Match, MatrixFormat, Spec};

use super::memory::GpuMemory;
use crate::failure::{Failure, Outcome};
use crate::{output, report_args};

/// Matrix units that are not this much faster than f32, as on Apple's GPUs before the M5, are the same lanes.
const MATRIX_GAIN: f64 = 1.5;

const SLOW_INTEL: &str = "Warning: on Intel's integrated GPUs before Lunar Lake, llama.cpp has decoded at as little as a \
                          quarter of the bandwidth, which is under half of the expected rate.";

#[derive(Default)]
pub struct Figures {
    pub name: String,
    pub bandwidth: f64,
    pub compute: Option<Compute>,
    pub memory: GpuMemory,
    pub machine: Machine,
    pub nvlink: Option<f64>,
    pub measured: bool,
    pub notes: Vec<String>,
}

/// A compute roof.
#[derive(Clone, Copy)]
pub struct Compute {
    pub flops_per_s: f64,
    /// What kind of arithmetic it is for.
    pub kind: &'static str,
    /// Whether that is far faster than f32.
    pub is_matrix: bool,
}

impl Compute {
    /// The fastest roof, or that of f32 if the weights need it.
    fn best(f32: Option<f64>, others: &[(Option<f64>, &'static str)], needs_f32: bool) -> Option<Self> {
        let others = others.iter().filter(|_| !needs_f32).copied();
        let roofs = others.chain([(f32, "FP32")]).filter_map(|(rate, kind)| {
            let flops_per_s = rate?;
            Some(Self { flops_per_s, kind, is_matrix: f32.is_none_or(|f32| flops_per_s > MATRIX_GAIN * f32) })
        });
        roofs.max_by(|a, b| a.flops_per_s.total_cmp(&b.flops_per_s))
    }
}

impl Figures {
    pub fn measured(report: &Report, sheet: &Datasheet, needs_f32: bool) -> Outcome<Self> {
        let rate = |probe| report.reading(probe).map(|reading| reading.value());
        let Some(bandwidth) = rate(Probe::Read) else {
            report_args::completeness(report)?;
            return Err(Failure::Failed(
                "the report has no read roof; `ridgepoint measure --save FILE` makes one".into(),
            ));
        };
        // Other engines reach matrix units that this report did not measure.
        let listed = sheet.dense_matrix_flops_per_s(MatrixFormat::F16).high().filter(|_| rate(Probe::Matrix).is_none());
        let others = [
            (rate(Probe::Matrix), "f16 matrix"),
            (rate(Probe::Int8), "integer dots"),
            (listed, "the datasheet's f16 matrix"),
        ];

        let judged = report.clone().with_datasheet(sheet);
        let verdict = judged.verdict().filter(|_| judged.health() == Health::Low);
        let notes = [
            (
                sheet.matched() == Match::Software,
                "This is a software adapter, so these are the CPU's roofs through a GPU driver.",
            ),
            (report.is_quick(), "The report is from a quick run, so its roofs are not the device's limits."),
            (decodes_slowly(sheet), SLOW_INTEL),
        ];
        Ok(Self {
            name: report.adapter_name().to_owned(),
            bandwidth,
            compute: Compute::best(rate(Probe::F32), &others, needs_f32),
            memory: GpuMemory::of(sheet, report.shares_memory()),
            machine: report.machine(),
            nvlink: nvlink(sheet),
            measured: true,
            notes: verdict
                .map(|verdict| format!("Warning: the GPU could be faster. {verdict}"))
                .into_iter()
                .chain(those_that_hold(&notes))
                .collect(),
        })
    }

    pub fn listed(sheet: &Datasheet, given_bandwidth: Option<f64>, needs_f32: bool) -> Outcome<Self> {
        let listed = sheet.bandwidth_bytes_per_s();
        let bandwidth = match (given_bandwidth, listed.range()) {
            (Some(given), _) => given,
            (None, Some((low, high))) if low == high => low,
            (None, Some(_)) => return Err(Failure::Usage(choose_a_candidate(sheet))),
            (None, None) => {
                return Err(Failure::Usage(format!(
                    "the bandwidth of {:?} is not known: {}. Name the memory, as in --memory lpddr5x-7500x128, or give \
                     the --bandwidth.",
                    sheet.name(),
                    listed.reason().unwrap_or_default()
                )));
            }
        };
        let [f16, f8] =
            [MatrixFormat::F16, MatrixFormat::F8].map(|format| sheet.dense_matrix_flops_per_s(format).high());
        let others = [(f16, "dense f16 matrix"), (f8.filter(|_| f16.is_none()), "dense f8 matrix")];

        let mut notes = sheet.name_notes().to_vec();
        if sheet.matched() == Match::Ambiguous {
            let names: Vec<&str> = sheet.candidates().iter().map(Spec::name).collect();
            notes.push(format!("The name may mean: {}. The highest arithmetic rate is used.", names.join(", ")));
        }
        notes.extend(decodes_slowly(sheet).then(|| SLOW_INTEL.into()));
        Ok(Self {
            name: sheet.name().to_owned(),
            bandwidth,
            compute: Compute::best(sheet.f32_flops_per_s().high(), &others, needs_f32),
            memory: GpuMemory::of(sheet, false),
            nvlink: nvlink(sheet),
            notes,
            ..Self::default()
        })
    }

    /// The roofs, in words.
    pub fn roofs(&self) -> String {
        let compute =
            self.compute.map(|compute| format!(", {} ({})", format::flops(compute.flops_per_s), compute.kind));
        let source = if self.measured { ", measured" } else { "" };
        format!("{}{}{source}", format::bandwidth(self.bandwidth), compute.unwrap_or_default())
    }
}

fn decodes_slowly(sheet: &Datasheet) -> bool {
    let is_old = |architecture: &str| ["Generation", "Xe-LP"].iter().any(|old| architecture.starts_with(old));
    sheet.form() == Some(Form::Integrated) && sheet.candidates().iter().filter_map(Spec::architecture).any(is_old)
}

fn nvlink(sheet: &Datasheet) -> Option<f64> {
    sheet.candidates().iter().filter_map(Spec::nvlink_bytes_per_s).reduce(f64::min)
}

fn choose_a_candidate(sheet: &Datasheet) -> String {
    let candidates = sheet.candidates().iter().map(|row| {
        (format!("  --gpu {:?}", row.name()), row.bandwidth_bytes_per_s().map(format::bandwidth).unwrap_or_default())
    });
    format!("{:?} may mean parts with different bandwidths. Choose one:\n{}", sheet.name(), output::fields(candidates))
}
