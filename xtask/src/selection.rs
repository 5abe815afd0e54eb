//! The arguments that `drivers` and `shaders` share, and their summary.

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::bail;

use crate::Result;

/// Which parts of a command to run, and on what.
#[derive(clap::Args)]
pub struct Selection {
    /// Run only the part that CI runs
    #[arg(long)]
    pub quick: bool,

    /// Run only these parts
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    only: Vec<String>,

    /// Keep only the cases or kernels that are named so
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
}

impl Selection {
    /// Refuses a selection of anything but the command's `parts`.
    pub fn validate(&self, parts: &[&str]) -> Result {
        match self.only.iter().find(|name| !parts.contains(&name.as_str())) {
            Some(unknown) => bail!("--only got \"{unknown}\", but takes {}", parts.join(", ")),
            None => Ok(()),
        }
    }

    /// What to pass on to the tool.
    pub fn tool_args(&self) -> Vec<&str> {
        self.quick.then_some("--quick").into_iter().chain(self.filters.iter().map(String::as_str)).collect()
    }

    /// Whether `part` is named with `--only`.
    pub fn names(&self, part: &str) -> bool {
        self.only.iter().any(|name| name == part)
    }

    pub fn wants(&self, part: &str, is_in_quick: bool) -> bool {
        if self.only.is_empty() { is_in_quick || !self.quick } else { self.names(part) }
    }
}

/// The outcome of each part. One that fails does not keep the others from running.
#[derive(Default)]
pub struct Summary(Mutex<Vec<(bool, String)>>);

impl Summary {
    /// Runs `part`, which returns what it found.
    pub fn record(&self, name: &str, part: impl FnOnce() -> Result<String>) {
        println!("\n== {name}");
        let start = Instant::now();
        let outcome = part();
        self.add(name, outcome.map(|text| format!("{text} ({} s)", start.elapsed().as_secs())));
    }

    /// Notes the outcome of a part that has run.
    pub fn add(&self, name: &str, outcome: Result<String>) {
        let (passed, text) = outcome.map_or_else(|error| (false, format!("{error:#}")), |text| (true, text));
        let line = format!("{:6}  {name:14}  {text}", if passed { "ok" } else { "FAILED" });
        self.0.lock().expect("no part panics while it is locked").push((passed, line));
    }

    pub fn finish(self) -> ExitCode {
        let outcomes = self.0.into_inner().expect("no part panics while it is locked");
        println!();
        outcomes.iter().for_each(|(_, line)| println!("{line}"));
        if outcomes.iter().all(|&(passed, _)| passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
