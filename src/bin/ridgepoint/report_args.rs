//! What the commands that make a report share: running the survey, and writing its files.

use std::path::{Path, PathBuf};

use ridgepoint::Gpu;
use ridgepoint::internal::units::parse;
use ridgepoint::internal::view::Document;
use ridgepoint::roofline::{Report, Survey};

use crate::adapter_args::AdapterArgs;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Output};
use crate::progress::Progress;
use crate::spec_args::SpecArgs;
use crate::stop;

#[derive(clap::Args)]
#[command(next_help_heading = "Drawings")]
pub struct DrawingArgs {
    /// Write one self-contained page with the roofline, the curves and the tables
    #[arg(long, value_name = "FILE", value_parser = writable)]
    html: Option<PathBuf>,

    /// Write the roofline alone
    #[arg(long, value_name = "FILE", value_parser = writable)]
    svg: Option<PathBuf>,
}

impl DrawingArgs {
    pub fn write(&self, document: &Document, svg: impl FnOnce() -> String) -> Outcome {
        let html = self.html.as_ref().map_or(Ok(()), |path| output::write_file(path, &document.html()));
        html.and(self.svg.as_ref().map_or(Ok(()), |path| output::write_file(path, &svg())))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// Keep the report as JSON, for `show` and `predict --report`
    #[arg(long, value_name = "FILE", value_parser = writable)]
    save: Option<PathBuf>,

    /// The largest working set [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse::memory)]
    budget: Option<u64>,

    /// Only show that everything runs: few samples of small sizes, whose figures are not the device's limits
    #[arg(long)]
    quick: bool,

    #[command(flatten)]
    drawings: DrawingArgs,

    #[command(flatten)]
    adapter: AdapterArgs,

    #[command(flatten)]
    specs: SpecArgs,
}

impl ReportArgs {
    /// Runs the survey that `choose` sets up, and prints and writes its report as `layout` has it.
    pub fn run(
        &self,
        output: Output,
        layout: fn(&Report) -> Document,
        choose: impl FnOnce(Survey) -> Survey,
    ) -> Outcome {
        // A wrong name or file is found before the wait, not after it.
        self.specs.table().and(self.specs.named())?;
        let report = survey(&self.adapter.open()?, |survey| {
            choose(self.budget.into_iter().fold(survey.quick(self.quick), Survey::memory_budget))
        })?;
        let sheet = self.specs.for_adapter(&report.identity())?;
        let report = report.with_datasheet(&sheet);

        // The measurements are dear, so no failure to write them in one place keeps them from another.
        let document = layout(&report);
        let printed = output.print(&report, || document.text(output::bold));
        let saved = self.save.as_ref().map_or(Ok(()), |path| output::write_file(path, &report.json()));
        saved.and(self.drawings.write(&document, || report.svg())).and(completeness(&report)).and(printed)
    }
}

/// Runs a survey with a progress display. Ctrl-C ends it early, and a second one ends the process.
pub fn survey(gpu: &Gpu, choose: impl FnOnce(Survey) -> Survey) -> Outcome<Report> {
    stop::on_ctrl_c();
    Ok(choose(Survey::new(gpu).stop_on(stop::flag()).on_progress(Progress::follower())).run()?)
}

/// Fails if the survey was interrupted, or any of it failed.
pub fn completeness(report: &Report) -> Outcome {
    let names: Vec<_> = report.failures().map(|(name, _)| name).collect();
    match report.failures().next() {
        Some((_, cause)) => Err(Failure::Failed(format!("{} failed; the first cause: {cause}", names.join(", ")))),
        None if report.is_interrupted() => Err(Failure::Failed("interrupted".into())),
        None => Ok(()),
    }
}

/// A path whose folder exists, so that a mistyped one does not waste a run.
pub fn writable(text: &str) -> Result<PathBuf, String> {
    let path = Path::new(text);
    match path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => Err(format!("there is no folder {}", folder.display())),
        None if path.is_dir() => Err("it is a folder".into()),
        None => Ok(path.to_owned()),
    }
}
