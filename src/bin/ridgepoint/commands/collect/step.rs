//! The steps, and the command line of each.

use std::path::Path;
use std::process::Command;
use std::{env, fmt, io};

use clap::ValueEnum;

use super::Args;
use super::child::Allowance;
use super::pytorch;

/// In the order that they run. Those that can use any amount of time come last, to get what the others leave.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Step {
    /// The adapters, and what they can do
    Devices,
    /// The main job: the roofs and five kernels
    Main,
    /// The same cases in PyTorch, if it is there and has a GPU
    Pytorch,
    /// `measure --full`
    Measure,
    /// `bench --params 1B`, before any tuning
    BenchModel,
    /// `check`
    Check,
    /// `bench --variants`
    Bench,
    /// `tune`, into a cache of its own
    Tune,
    /// `tune --params 1B`, into the same cache
    TuneModel,
}

impl Step {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// Its claim on the time, beside those of the steps after it. The main job's is generous, as it matters most.
    pub fn weight(self) -> u32 {
        match self {
            Self::Devices => 2,
            Self::Pytorch | Self::Tune => 4,
            Self::Measure | Self::BenchModel | Self::TuneModel => 6,
            Self::Main | Self::Check | Self::Bench => 10,
        }
    }

    /// The file that takes its standard output.
    pub fn output_name(self) -> String {
        if self == Self::Pytorch { format!("{self}.jsonl") } else { format!("{self}.json") }
    }

    /// Its command, which may read what earlier steps left in `work`.
    pub fn command(self, args: &Args, allowance: Allowance, work: &Path) -> io::Result<Command> {
        let mut tool = Command::new(env::current_exe()?);
        let quick = args.quick.then_some("--quick");
        let size = if args.quick { "--params=1M" } else { "--params=1B" };
        let model = [size, "--weights=q4_k_m"].into_iter().chain(args.quick.then_some("--prompt-tokens=16"));
        // The tuner keeps its own time, and overruns it by a trial and by opening the device.
        let budget = format!("--budget={}s", allowance.for_work().mul_f64(0.9).as_secs_f64());
        match self {
            Self::Pytorch => return pytorch::command(args, work),
            Self::Devices => tool.arg("devices"),
            Self::Main => tool.args(quick),
            Self::Measure => tool.args(["measure", "--full"]).args(quick),
            Self::Check => tool.arg("check").args(quick),
            Self::Bench => tool.args(["bench", "--variants"]).args(quick).args(&args.cases),
            Self::BenchModel => tool.arg("bench").args(model).args(quick).args(args.quick.then_some("--new-tokens=2")),
            Self::Tune => tool.args(["tune", &budget]).args(&args.cases),
            Self::TuneModel => tool.args(["tune", &budget]).args(model),
        };
        tool.args(["--json", "--stop-at-end-of-input"]);
        tool.args(args.adapter.adapter.iter().map(|name| format!("--adapter={name}")));
        // The user's own cache would change the defaults that are timed, and `tune` would write to it.
        tool.env("RIDGEPOINT_CACHE", work.join("tuning"));
        // At this level `check` names each check as it starts, which is all that a crash leaves.
        tool.env("RUST_LOG", "warn,ridgepoint::commands=debug");
        Ok(tool)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no step is hidden").get_name())
    }
}
