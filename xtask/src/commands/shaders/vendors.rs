//! One table of what the vendors' compilers make of the kernels, and the rule that no default spills.

use std::path::Path;

use anyhow::{anyhow, ensure};
use rayon::prelude::*;

use crate::selection::Summary;
use crate::vendors::{self, Chip, Report};
use crate::{Result, table};

pub fn compile(tool: &Path, chips: &[Chip], args: &[&str], summary: &Summary) {
    println!("\nCompiling for {}", chips.iter().map(Chip::to_string).collect::<Vec<_>>().join(", "));
    let outcomes: Vec<_> = chips.par_iter().map(|&chip| vendors::compile(tool, chip, args)).collect();
    let compiled =
        chips.iter().zip(&outcomes).flat_map(|(&chip, reports)| reports.iter().flatten().map(move |it| (chip, it)));
    let mut rows: Vec<_> = compiled.filter(|(_, it)| it.is_usual || it.is_spilling()).map(row).collect();
    rows.sort_by(|a, b| a[..2].cmp(&b[..2]));
    let headings = [&["Case and variant (* is a default)", "Shader", "Chip", ">Workgroup bytes"], Report::HEADINGS];
    println!("{}\n\n{}", table::table(&headings.concat(), rows), Report::LEGEND);
    for (&chip, reports) in chips.iter().zip(&outcomes) {
        summary.add(
            chip.name,
            reports.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(|reports| judge(chip, reports)),
        );
    }
}

fn row((chip, report): (Chip, &Report)) -> Vec<String> {
    let origin = format!("{}{}", report.origin, if report.is_default { "*" } else { "" });
    [vec![origin, report.shader.clone(), chip.name.to_owned(), report.workgroup_bytes.to_string()], report.cells()]
        .concat()
}

/// Fails if a default kernel spills. Tuning passes over the others where they are slow.
fn judge(chip: Chip, reports: &[Report]) -> Result<String> {
    let (defaults, others): (Vec<_>, Vec<_>) = reports.iter().partition(|report| report.is_default);
    let line = |report: &&Report| format!("{} | {} | {}", chip.name, report.shader, report.origin);
    let spilling: Vec<_> = defaults.iter().filter(|report| report.is_spilling()).map(line).collect();
    ensure!(spilling.is_empty(), "these default kernels spill:\n{}", spilling.join("\n"));
    let other_spills = others.iter().filter(|report| report.is_spilling()).count();
    Ok(format!("none of {} default kernels spills, and {other_spills} of {} others", defaults.len(), others.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_spill_of_a_default_fails() {
        let passes = |is_default, spills| {
            judge(Chip::named("tgl").unwrap(), &[Report { is_default, spills, ..Report::default() }]).is_ok()
        };
        assert!(passes(false, 1) && passes(true, 0) && !passes(true, 1));
    }
}
