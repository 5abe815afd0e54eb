//! One table of what the vendors' compilers make of the kernels, and holding their spills to expected-spills.txt.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{anyhow, ensure};
use rayon::prelude::*;

use crate::selection::Summary;
use crate::vendors::{self, Chip, Mix, Report};
use crate::{Result, table};

const EXPECTED_SPILLS: &str = include_str!("expected-spills.txt");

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

/// Fails if a default kernel spills and is not listed. Tuning passes over the others where they are slow.
fn judge(chip: Chip, reports: &[Report]) -> Result<String> {
    let expected: HashSet<_> = EXPECTED_SPILLS.lines().collect();
    let (defaults, others): (Vec<_>, Vec<_>) = reports.iter().partition(|report| report.is_default);
    let line = |report: &Report| format!("{} | {} | {}", chip.name, report.shader, report.origin);
    let spilling: Vec<_> = defaults.iter().filter(|report| report.is_spilling()).map(|report| line(report)).collect();
    let new: Vec<_> = spilling.iter().filter(|line| !expected.contains(line.as_str())).cloned().collect();
    ensure!(new.is_empty(), "these default kernels spill, and expected-spills.txt lacks them:\n{}", new.join("\n"));

    let mended =
        defaults.iter().map(|report| line(report)).filter(|it| expected.contains(&**it) && !spilling.contains(it));
    mended.for_each(|line| println!("This no longer spills, so take it out of expected-spills.txt: {line}"));
    let other_spills = others.iter().filter(|report| report.is_spilling()).count();
    Ok(format!(
        "{} of {} default kernels spill, as expected, and {other_spills} of {} others",
        spilling.len(),
        defaults.len(),
        others.len()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_spill_of_a_default_fails() {
        let listed = EXPECTED_SPILLS.lines().find(|line| line.starts_with("tgl | ")).unwrap();
        let [chip, shader, origin] = listed.split(" | ").collect::<Vec<_>>()[..] else { panic!("{listed}") };
        let passes = |origin: &str, is_default, spills| {
            let report =
                Report { origin: origin.into(), shader: shader.into(), is_default, spills, ..Report::default() };
            judge(Chip::named(chip).unwrap(), &[report]).is_ok()
        };
        assert!(
            passes(origin, true, 1) && passes("new", false, 1) && passes("new", true, 0) && !passes("new", true, 1)
        );
    }
}
