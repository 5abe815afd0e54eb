//! `ridgepoint show FILE...`

use std::path::PathBuf;

use ridgepoint::internal::view::{self, Comparison};
use ridgepoint::roofline::Report;
use serde_json::json;

use crate::failure::Outcome;
use crate::files;
use crate::output::{self, Output};
use crate::report_args::DrawingArgs;
use crate::spec_args::SpecArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Reports that --save or --json wrote; several are compared with the first
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    drawings: DrawingArgs,

    #[command(flatten)]
    specs: SpecArgs,
}

pub fn run(args: &Args, output: Output) -> Outcome {
    let SpecArgs { gpu, memory, specs } = &args.specs;
    files::check(&args.drawings.destinations(), args.files.iter().chain(specs).map(PathBuf::as_path))?;
    let mut reports = Vec::new();
    for path in &args.files {
        let mut report = Report::from_file(path)?;
        if gpu.is_some() || memory.is_some() || specs.is_some() {
            let sheet = args.specs.for_adapter(&report.identity())?;
            report = report.with_datasheet(&sheet);
        }
        let is_unique = args.files.iter().filter(|other| other.file_name() == path.file_name()).count() == 1;
        let label = path.file_name().filter(|_| is_unique).unwrap_or(path.as_os_str());
        reports.push((label.to_string_lossy().into_owned(), report));
    }

    if let [(_, report)] = &reports[..] {
        let document = view::of_report(report);
        args.drawings.write(&document, || report.svg())?;
        return output.print(report, || document.text(output::bold));
    }
    let document = view::of_comparison(&reports);
    args.drawings.write(&document, || view::rooflines(&reports).svg())?;
    let whole: Vec<_> = reports.iter().map(|(_, report)| report).collect();
    let json = json!({ "format": 1, "reports": whole, "figures": Comparison::all(&reports) });
    output.print(&json, || document.text(output::bold))
}
