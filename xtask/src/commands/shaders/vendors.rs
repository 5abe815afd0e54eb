//! One table of what the vendors' compilers make of the kernels, and the rule that no default spills.

use std::path::Path;

use anyhow::{anyhow, ensure};
use rayon::prelude::*;

use crate::selection::Summary;
use crate::vendors::{self, Chip, Mix, Report};
use crate::{Result, table};

const HEADINGS: &[&str] = &[
    "Case and variant (* is a default)",
    "Shader",
    "Chip",
    ">Registers",
    ">Spills",
    ">Workgroup bytes",
    "Occupancy",
    ">Loop",
    ">FMA",
    ">ALU",
    ">Storage",
    ">Workgroup",
];

const LEGEND: &str = "Registers, spills and occupancy are each vendor's own measure, so compare them only on one chip.
Loop: the instructions of the loop over the depth or the keys, staging included. They are multiply-adds (FMA), other
arithmetic (ALU), accesses to storage and to workgroup memory, and a rest of branches, waits and scalar work.
A + marks a loop that holds another, whose instructions are counted once. Apple's compiler gives no listing.";

pub fn compile(tool: &Path, chips: &[Chip], args: &[&str], summary: &Summary) {
    println!("\nCompiling for {}", chips.iter().map(Chip::to_string).collect::<Vec<_>>().join(", "));
    let outcomes: Vec<_> = chips.par_iter().map(|&chip| vendors::compile(tool, chip, args)).collect();
    let compiled =
        chips.iter().zip(&outcomes).flat_map(|(&chip, reports)| reports.iter().flatten().map(move |it| (chip, it)));
    let mut rows: Vec<_> = compiled.filter(|(_, it)| it.is_usual || it.is_spilling()).map(row).collect();
    rows.sort_by(|a, b| a[..2].cmp(&b[..2]));
    println!("{}\n\n{LEGEND}", table::table(HEADINGS, rows));
    for (&chip, reports) in chips.iter().zip(&outcomes) {
        summary.add(
            chip.name,
            reports.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(|reports| judge(chip, reports)),
        );
    }
}

fn row((chip, report): (Chip, &Report)) -> Vec<String> {
    let spills = match (report.spills, report.scratch_bytes) {
        (0, bytes @ 1..) => format!("{bytes} bytes"),
        (spills, _) => spills.to_string(),
    };
    let mut row = vec![
        format!("{}{}", report.origin, if report.is_default { "*" } else { "" }),
        report.shader.clone(),
        chip.name.to_owned(),
        report.registers.to_string(),
        spills,
        report.workgroup_bytes.to_string(),
        report.occupancy.clone(),
    ];
    if let Some(Mix { all, multiply_add, arithmetic, storage, workgroup, has_inner_loop, .. }) = report.main_loop {
        row.push(format!("{all}{}", if has_inner_loop { "+" } else { "" }));
        row.extend([multiply_add, arithmetic, storage, workgroup].map(|count| count.to_string()));
    }
    row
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
