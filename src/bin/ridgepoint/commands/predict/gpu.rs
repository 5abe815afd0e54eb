//! Settles which GPU a prediction is for, and its figures.

use std::path::PathBuf;

use ridgepoint::internal::units::{format, parse};
use ridgepoint::predict::{Encoding, Hardware};
use ridgepoint::roofline::{Probe, Report};
use ridgepoint::specs::{Datasheet, Match, MatrixFormat, Memory};

use crate::adapter_args::AdapterArgs;
use crate::failure::{Failure, Outcome};
use crate::spec_args::SpecArgs;
use crate::{output, report_args};

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct GpuArgs {
    /// The memory that the GPU can use, in place of the table's: 24GB
    #[arg(long, value_name = "SIZE", value_parser = parse::memory)]
    vram: Option<u64>,

    /// The memory bandwidth, for a GPU that the table lacks: 3.35TB/s
    #[arg(long, value_name = "RATE", value_parser = parse::bandwidth, conflicts_with = "memory")]
    bandwidth: Option<f64>,

    /// The arithmetic rate, in place of the table's: 990TFLOPS
    #[arg(long, value_name = "RATE", value_parser = parse::flops)]
    flops: Option<f64>,

    /// The system memory that holds what does not fit, written as for --memory [default: ddr5-5600x128]
    #[arg(long, value_name = "MEMORY")]
    system_memory: Option<Memory>,

    /// A report that --save kept, whose roofs stand in for measuring this machine's
    #[arg(long, value_name = "FILE", conflicts_with_all = ["gpu", "bandwidth", "adapter"])]
    report: Option<PathBuf>,

    #[command(flatten)]
    adapter: AdapterArgs,

    #[command(flatten)]
    specs: SpecArgs,
}

impl GpuArgs {
    /// Those that its options name.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.report.iter().chain(&self.specs.specs)
    }
}

/// A GPU's figures as one source gives them.
#[derive(Default)]
pub struct Figures {
    pub name: String,
    pub bandwidth: f64,
    /// The compute roof, and what kind of arithmetic it is for.
    pub flops: Option<(f64, &'static str)>,
    /// The least and the most memory that the GPU may have.
    pub memory: Option<(f64, f64)>,
    pub nvlink: Option<f64>,
    pub measured: bool,
    pub notes: Vec<String>,
}

pub struct ChosenGpu {
    pub figures: Figures,
    pub hardware: Hardware,
}

/// Takes the figures from their source, then applies the options that override them.
pub fn resolve(args: &GpuArgs, weights: Option<&Encoding>) -> Outcome<ChosenGpu> {
    let mut figures = match (args.specs.named()?, args.bandwidth) {
        (Some(sheet), _) => from_datasheet(&sheet, args, weights)?,
        (None, Some(bandwidth)) => Figures { name: "the given GPU".into(), bandwidth, ..Figures::default() },
        (None, None) => measured(args, weights)?,
    };
    figures.flops = args.flops.map(|flops| (flops, "as given")).or(figures.flops);
    figures.memory = args.vram.map(|bytes| (bytes as f64, bytes as f64)).or(figures.memory);

    let mut hardware = Hardware::new(figures.bandwidth).measured(figures.measured);
    if let Some((flops, _)) = figures.flops {
        hardware = hardware.flops_per_s(flops);
    }
    if let Some((least, most)) = figures.memory {
        hardware = hardware.memory_between(least as u64, most as u64);
    }
    if let Some(nvlink) = figures.nvlink {
        hardware = hardware.nvlink_bytes_per_s(nvlink);
    }
    if let Some(memory) = &args.system_memory {
        hardware = hardware.system_bandwidth_bytes_per_s(memory.bandwidth_bytes_per_s());
    }
    Ok(ChosenGpu { figures, hardware })
}

/// The figures to use when no option names a GPU: the roofs of a saved report, or of this machine as it is now.
fn measured(args: &GpuArgs, weights: Option<&Encoding>) -> Outcome<Figures> {
    let report = match &args.report {
        Some(path) => Report::from_file(path)?,
        None => report_args::survey(&args.adapter.open()?, |survey| {
            survey.probes(&[Probe::Read, Probe::F32, Probe::Matrix])
        })?,
    };
    let rate = |probe| report.reading(probe).map(|reading| reading.value());
    let Some(bandwidth) = rate(Probe::Read) else {
        report_args::completeness(&report)?;
        return Err(Failure::Failed("the report has no read roof; `ridgepoint measure --save FILE` makes one".into()));
    };
    let fp32 = rate(Probe::F32);
    let matrix = rate(Probe::Matrix).filter(|&matrix| Some(matrix) > fp32 && !needs_fp32(weights));

    let sheet = args.specs.for_adapter(&report.identity())?;
    let notes = [
        (
            sheet.matched() == Match::Software,
            "This is a software adapter, so these are the CPU's roofs through a GPU driver.",
        ),
        (report.is_quick(), "The report is from a quick run, so its roofs are not the device's limits."),
        (args.specs.memory.is_some(), "The measured bandwidth is used, and not that of --memory."),
    ];
    Ok(Figures {
        name: report.adapter_name().to_owned(),
        bandwidth,
        flops: matrix.map(|flops| (flops, "f16 matrix")).or(fp32.map(|flops| (flops, "FP32"))),
        memory: sheet.memory_bytes().range(),
        nvlink: nvlink(&sheet),
        measured: true,
        notes: notes.iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect(),
    })
}

fn needs_fp32(weights: Option<&Encoding>) -> bool {
    weights.is_some_and(|weights| weights.bits_per_value() >= 32.0)
}

fn nvlink(sheet: &Datasheet) -> Option<f64> {
    sheet.candidates().iter().filter_map(|row| row.nvlink_bytes_per_s()).reduce(f64::min)
}

fn from_datasheet(sheet: &Datasheet, args: &GpuArgs, weights: Option<&Encoding>) -> Outcome<Figures> {
    let listed = sheet.bandwidth_bytes_per_s();
    let bandwidth = match (args.bandwidth, listed.range()) {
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

    let matrix = |format, kind| Some((sheet.dense_matrix_flops_per_s(format).high()?, kind));
    let matrix = matrix(MatrixFormat::F16, "dense f16 matrix").or_else(|| matrix(MatrixFormat::F8, "dense f8 matrix"));
    let fp32 = sheet.f32_flops_per_s().high().map(|flops| (flops, "FP32"));
    let needs_fp32 = needs_fp32(weights);

    let mut notes = Vec::new();
    if sheet.matched() == Match::Ambiguous {
        let names: Vec<&str> = sheet.candidates().iter().map(|row| row.name()).collect();
        notes.push(format!("The name may mean: {}. The highest arithmetic rate is used.", names.join(", ")));
    }
    if matrix.is_none() && fp32.is_some() && args.flops.is_none() && !needs_fp32 {
        notes.push("The table has no matrix rate for this GPU, so prompts and large batches may run faster.".into());
    }
    Ok(Figures {
        name: sheet.name().to_owned(),
        bandwidth,
        flops: if needs_fp32 { fp32 } else { matrix.or(fp32) },
        memory: sheet.memory_bytes().range(),
        nvlink: nvlink(sheet),
        measured: false,
        notes,
    })
}

fn choose_a_candidate(sheet: &Datasheet) -> String {
    let candidates = sheet.candidates().iter().map(|row| {
        (format!("  --gpu {:?}", row.name()), row.bandwidth_bytes_per_s().map(format::bandwidth).unwrap_or_default())
    });
    format!("{:?} may mean parts with different bandwidths. Choose one:\n{}", sheet.name(), output::fields(candidates))
}
