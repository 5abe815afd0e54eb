//! Timing the same cases in PyTorch, and setting its times beside this crate's.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use ridgepoint::internal::cases::catalogue;
use ridgepoint::internal::units::format;
use serde_json::Value;

use super::Args;
use super::record::list;
use super::step::Step;
use crate::output::table;

const METHOD: &str = "PyTorch is timed by the wall clock, so its short calls include the cost of launching them.\n\
    Where a linear layer has 16-bit weights, PyTorch's activations are 16-bit too, and this crate's are f32.";

/// The script, on the main job's cases as that ran them, and then on those of `bench`.
pub fn command(args: &Args, work: &Path) -> io::Result<Command> {
    let script = work.join("time_pytorch.py");
    fs::write(&script, include_str!("time_pytorch.py"))?;
    let mut python = Command::new(&args.python);
    python.arg(script);

    // The main job may have been left out, or have left nothing.
    let main = fs::read(work.join(Step::Main.output_name())).unwrap_or_default();
    let main: Value = serde_json::from_slice(&main).unwrap_or_default();
    for kernel in list(&main, "kernels") {
        let option = if kernel["cold"] == true { "--cold" } else { "--warm" };
        python.arg(option).args(kernel["case"].as_str());
    }
    let cases = if args.cases.is_empty() { catalogue::usual().collect() } else { args.cases.clone() };
    for case in cases.iter().flat_map(|name| catalogue::parse(name)) {
        python.arg("--warm").arg(&case.name);
    }
    Ok(python)
}

/// The script's `lines` in a few words.
pub fn findings(lines: &[Value]) -> Option<String> {
    let (heading, cases) = lines.split_first()?;
    if let Some(reason) = heading["unavailable"].as_str() {
        return Some(reason.to_owned());
    }
    let timed = cases.iter().filter(|case| case["seconds"].is_number()).count();
    let (version, device) = (heading["version"].as_str()?, heading["device"].as_str()?);
    Some(format!("{timed} of {} cases timed by {version} on {device}", cases.len()))
}

/// A table of each case that is timed in both the script's `lines` and this crate's `kernels`, unless there is none.
pub fn comparison(lines: &[Value], kernels: &[&Value]) -> Option<String> {
    let row = |theirs: &Value| {
        // A case's default variant comes before its others.
        let ours = kernels.iter().find(|ours| ours["case"] == theirs["case"] && ours["cold"] == theirs["cold"])?;
        let (case, data) = (theirs["case"].as_str()?, if theirs["cold"] == true { "cold" } else { "warm" });
        let (ours, theirs) = (ours["seconds"].as_f64()?, theirs["seconds"].as_f64()?);
        Some([
            case.into(),
            data.into(),
            format::seconds(ours),
            format::seconds(theirs),
            format!("{:.2}", theirs / ours),
        ])
    };
    let rows: Vec<_> = lines.iter().filter_map(row).collect();
    let headings = ["Case", "Data", ">ridgepoint", ">PyTorch", ">Times as fast"];
    (!rows.is_empty()).then(|| format!("{}\n\n{METHOD}", table(&headings, rows)))
}
