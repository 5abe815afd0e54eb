//! What became of one step, and what it found in a few words.

use std::fmt;
use std::time::Duration;

use serde_json::{Deserializer, Value};

use super::child::Ending;
use super::step::Step;

pub struct Record {
    pub step: Step,
    pub ending: Ending,
    pub time: Duration,
    /// The JSON values that the step printed whole: at most one, but for PyTorch's lines.
    pub values: Vec<Value>,
}

impl Record {
    pub fn new(step: Step, ending: Ending, time: Duration, output: &[u8]) -> Self {
        Self {
            step,
            ending,
            time,
            values: Deserializer::from_slice(output).into_iter().map_while(Result::ok).collect(),
        }
    }

    /// Whether the step shows a fault of this crate or the driver. PyTorch is optional, so it shows none.
    pub fn is_faulty(&self) -> bool {
        let has_failures = |result: &Value| {
            result["failed"].as_u64().is_some_and(|checks| checks > 0)
                || list(result, "kernels").iter().any(|kernel| kernel["verified"] == false)
                || list(result, "probes").iter().any(|probe| probe["status"] == "failed")
        };
        let ended_badly = matches!(self.ending, Ending::Failed | Ending::Crashed(_) | Ending::Killed);
        self.step != Step::Pytorch && (ended_badly || self.values.iter().any(has_failures))
    }

    /// What the step found, and why it found no more.
    pub fn remarks(&self) -> String {
        let cause = match &self.ending {
            Ending::Finished | Ending::CutOff => None,
            Ending::Failed => Some(format!("see {}.log", self.step)),
            Ending::Crashed(status) => Some(format!("{status}; see {}.log", self.step)),
            Ending::Killed => Some("it hung, or needs more time".to_owned()),
            Ending::NotRun(reason) => Some(reason.clone()),
        };
        self.findings().into_iter().chain(cause).collect::<Vec<_>>().join("; ")
    }

    fn findings(&self) -> Option<String> {
        let result = self.values.first()?;
        let share = |name, key: &str, good: Value| {
            let all = list(result, name);
            format!("{} of {} {name}", all.iter().filter(|item| item[key] == good).count(), all.len())
        };
        Some(match self.step {
            Step::Devices => {
                let chosen = list(result, "adapters").iter().find(|adapter| adapter["chosen"] == true)?;
                format!("{} on {}", chosen["name"].as_str()?, chosen["backend"].as_str()?)
            }
            Step::Main | Step::Bench => format!("{} verified", share("kernels", "verified", true.into())),
            Step::Pytorch => super::pytorch::findings(&self.values)?,
            Step::Measure => format!("{} measured", share("probes", "status", "measured".into())),
            Step::Check => {
                format!("{} passed, {} failed, {} not run", result["passed"], result["failed"], result["not_run"])
            }
            Step::BenchModel => {
                let rate =
                    |test: &Value| Some(format!("{} {:.2}", test["test"].as_str()?, test["tokens_per_s"].as_f64()?));
                format!("tokens/s: {}", list(result, "tests").iter().filter_map(rate).collect::<Vec<_>>().join(", "))
            }
            Step::Tune | Step::TuneModel => format!("classes tuned: {}", list(result, "tuned").len()),
        })
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.step, self.ending, self.remarks())
    }
}

/// The array under `key`, or nothing.
pub fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}
