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
    /// `check`
    Check,
    /// `bench --variants`
    Bench,
    /// `tune`, into a cache of its own
    Tune,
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
            Self::Measure => 6,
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
        match self {
            Self::Pytorch => return pytorch::command(args, work),
            Self::Devices => tool.arg("devices"),
            Self::Main => tool.args(quick),
            Self::Measure => tool.args(["measure", "--full"]).args(quick),
            Self::Check => tool.arg("check").args(quick),
            Self::Bench => tool.args(["bench", "--variants"]).args(quick).args(&args.cases),
            Self::Tune => {
                // The tuner keeps its own time, and overruns it by a trial and by opening the device.
                let budget = allowance.for_work().mul_f64(0.9);
                tool.arg("tune").arg(format!("--budget={}s", budget.as_secs_f64())).args(&args.cases)
            }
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
