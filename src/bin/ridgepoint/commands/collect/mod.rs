//! `ridgepoint collect`: everything that is worth knowing about a GPU, in one archive and within a time limit.
//!
//! Each step is a process of its own, since a driver that crashes or hangs takes its whole process with it.

mod archive;
mod child;
mod privacy;
mod pytorch;
mod record;
mod step;
mod summary;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use ridgepoint::internal::cases::catalogue;
use ridgepoint::internal::units::{format, parse};

use self::archive::Archive;
use self::child::Allowance;
use self::record::Record;
use self::step::Step;
use self::summary::Summary;
use crate::adapter_args::AdapterArgs;
use crate::failure::{Failure, Outcome};
use crate::output::Output;
use crate::progress::Progress;
use crate::{files, stop};

#[derive(clap::Args)]
pub struct Args {
    /// The cases to time and tune, named as for `bench`; with none, a few of each operation
    #[arg(value_name = "CASE")]
    cases: Vec<String>,

    /// The most time to take in all, such as 90s or 1h
    #[arg(long, value_name = "DURATION", default_value = "20min", value_parser = parse::duration)]
    time: Duration,

    /// The archive to write [default: ridgepoint-results.tar.gz, with a number if that exists]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// Run only these steps
    #[arg(long, value_name = "STEP,...", value_delimiter = ',')]
    only: Vec<Step>,

    /// Only show that everything runs: few samples of small sizes, whose figures are not the device's limits
    #[arg(long)]
    quick: bool,

    /// The Python that has PyTorch
    #[arg(long, value_name = "PROGRAM", default_value = if cfg!(windows) { "python" } else { "python3" })]
    python: PathBuf,

    #[command(flatten)]
    adapter: AdapterArgs,
}

pub fn run(args: &Args, output: Output) -> Outcome {
    let start = Instant::now();
    args.cases.iter().try_for_each(|name| catalogue::parse(name).map(drop))?;
    files::check(&[("--save", args.save.as_deref())], [args.python.as_path()])?;
    stop::on_ctrl_c();
    let work = tempfile::tempdir().map_err(failed_to("make a temporary folder"))?;
    let archive = Archive::new(args.save.clone(), work.path());
    let mut summary = Summary::new(args.time);
    let save = |summary: &Summary| archive.save(summary).map_err(failed_to(format!("write {archive}")));
    // A folder that cannot be written is found before the wait, not after it.
    save(&summary)?;

    let steps: Vec<_> = Step::all().filter(|step| args.only.is_empty() || args.only.contains(step)).collect();
    let progress = Progress::new(steps.len());
    for (index, &step) in steps.iter().enumerate() {
        let allowance = Allowance(share(args.time.saturating_sub(start.elapsed()), &steps[index..]));
        progress.begin(format!("{step}, for up to {}", format::seconds(allowance.0.as_secs_f64())));
        let record =
            take(step, args, allowance, work.path()).map_err(failed_to(format!("keep the results of {step}")))?;
        progress.note(&record.to_string());
        summary.add(record);
        save(&summary)?;
    }
    drop(progress);

    let mut json = summary.json();
    json["archive"] = archive.to_string().into();
    let printed = output.print(&json, || format!("{}\n\nThe results are in {archive}", summary.text()));
    let faulty: Vec<_> = summary.faulty_steps().map(|step| step.to_string()).collect();
    match faulty.join(", ") {
        _ if stop::is_requested() => Err(Failure::Failed(format!("interrupted; {archive} has what was found"))),
        names if names.is_empty() => printed,
        names => Err(Failure::Failed(format!("{names} went wrong, which makes {archive} well worth sending in"))),
    }
}

/// The first of `steps`' part of the time that is `left`. What it does not use is shared among the others in turn.
fn share(left: Duration, steps: &[Step]) -> Duration {
    left / steps.iter().map(|step| step.weight()).sum::<u32>() * steps[0].weight()
}

/// Runs `step`, whose output and log stay in `work`.
fn take(step: Step, args: &Args, allowance: Allowance, work: &Path) -> io::Result<Record> {
    let (start, output) = (Instant::now(), work.join(step.output_name()));
    let mut command = step.command(args, allowance, work)?;
    command.stdout(fs::File::create(&output)?).stderr(fs::File::create(output.with_extension("log"))?);
    let ending = child::run(command, allowance)?;
    Ok(Record::new(step, ending, start.elapsed(), &fs::read(output)?))
}

fn failed_to(action: impl Into<String>) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::Failed(format!("could not {}: {error}", action.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_that_a_step_leaves_goes_to_the_later_ones() {
        let (steps, limit) = (Step::all().collect::<Vec<_>>(), Duration::from_secs(1200));
        let mut left = limit;
        for index in 0..steps.len() {
            let (after_full_use, after_no_use) = (share(left, &steps[index..]), share(limit, &steps[index..]));
            assert!(!after_full_use.is_zero() && (index == 0 || after_no_use > after_full_use));
            left -= after_full_use;
        }
        assert!(left < Duration::from_millis(1), "{left:?} went to no step");
    }
}
