//! Compiling kernels for a chip, and reading what its compiler says about each.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;
use xshell::Shell;

use super::{Chip, Mesa, Mix, Vendor};
use crate::Result;

/// What `ridgepoint kernels` prints before it compiles each kernel, and what statistics.c prints after.
const KERNEL: &str = "\nridgepoint-kernel\t";
const STATISTIC: &str = "ridgepoint-statistic\t";
const LISTING: &str = "ridgepoint-listing\t";

/// What a vendor's compiler calls each figure.
struct Names {
    registers: &'static str,
    spills: &'static str,
    scratch: Option<&'static str>,
    occupancy: &'static str,
    /// What `occupancy` counts.
    unit: &'static str,
}

fn names(vendor: Vendor) -> Names {
    let (registers, spills, scratch, occupancy, unit) = match vendor {
        Vendor::Intel => {
            ("Max live registers", "Spills", Some("Scratch Memory Size"), "Subgroup size", "lanes a thread")
        }
        Vendor::Nvidia => ("Number of GPRs", "Spills to memory", Some("SLM size"), "Max warps/SM", "warps a core"),
        Vendor::Apple => ("GPRs", "Spills", Some("Scratch"), "Threads", "threads"),
        Vendor::Adreno => ("Registers used", "STP Count", None, "Max Waves Per Core", "waves a core"),
        Vendor::Amd => ("VGPRs", "Spilled VGPRs", Some("Scratch size"), "Subgroups per SIMD", "waves a SIMD"),
    };
    Names { registers, spills, scratch, occupancy, unit }
}

/// The compiler's account of one kernel.
#[derive(Debug, Default)]
pub struct Report {
    /// The first case that has the kernel, and the variants that it chose.
    pub origin: String,
    pub shader: String,
    pub is_default: bool,
    pub is_usual: bool,
    pub workgroup_bytes: u64,
    pub registers: u64,
    pub spills: u64,
    pub scratch_bytes: u64,
    /// How much the chip can run at once, in the vendor's own measure.
    pub occupancy: String,
    /// Apple's compiler gives no listing.
    pub main_loop: Option<Mix>,
}

/// The reports on the kernels that `ridgepoint kernels ARGS` compiles on `chip`, with the plans that it gets there.
pub fn compile(tool: &Path, chip: Chip, args: &[&str]) -> Result<Vec<Report>> {
    let (sh, mesa) = (Shell::new()?, Mesa::install()?);
    let command = mesa.with_statistics(mesa.command(&sh, chip, tool.as_os_str())?)?;
    let output = command.arg("kernels").args(args).ignore_status().output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    let last_words = || log.rsplit(KERNEL).next().unwrap_or_default().lines().take(20).collect::<Vec<_>>().join("\n");
    ensure!(output.status.success(), "{}: {}", output.status, last_words());
    let reports =
        log.split(KERNEL).skip(1).map(|section| Report::parse(chip.vendor, section)).collect::<Result<Vec<_>>>()?;
    ensure!(!reports.is_empty(), "no kernel is named like that");
    Ok(reports)
}

impl Report {
    /// Those of its [`cells`](Self::cells).
    pub const HEADINGS: &[&str] =
        &[">Registers", ">Spills", "Occupancy", ">Loop", ">FMA", ">ALU", ">Storage", ">Workgroup"];

    pub const LEGEND: &str =
        "Registers, spills and occupancy are each vendor's own measure, so compare them only on one chip.
Loop: the instructions of the loop over the depth or the keys, staging included. They are multiply-adds (FMA), other
arithmetic (ALU), accesses to storage and to workgroup memory, and a rest of branches, waits and scalar work.
A + marks a loop that holds another, whose instructions are counted once. Apple's compiler gives no listing.";

    /// Whether it keeps anything in memory that should be in registers. An array with a varying index does too.
    pub fn is_spilling(&self) -> bool {
        self.spills > 0 || self.scratch_bytes > 0
    }

    /// Its registers, spills and occupancy, and then its loop, as [`LEGEND`](Self::LEGEND) has them.
    pub fn cells(&self) -> Vec<String> {
        let spills = match (self.spills, self.scratch_bytes) {
            (0, bytes @ 1..) => format!("{bytes} bytes"),
            (spills, _) => spills.to_string(),
        };
        let mut cells = vec![self.registers.to_string(), spills, self.occupancy.clone()];
        if let Some(Mix { all, multiply_add, arithmetic, storage, workgroup, has_inner_loop, .. }) = self.main_loop {
            cells.push(format!("{all}{}", if has_inner_loop { "+" } else { "" }));
            cells.extend([multiply_add, arithmetic, storage, workgroup].map(|count| count.to_string()));
        }
        cells
    }

    fn parse(vendor: Vendor, section: &str) -> Result<Self> {
        let (heading, log) = section.split_once('\n').unwrap_or((section, ""));
        let heading: Value = serde_json::from_str(heading)?;
        let text = |key: &str| heading[key].as_str().unwrap_or_default().to_owned();
        Ok(Self {
            origin: text("origin"),
            shader: text("shader"),
            is_default: heading["is_default"] == true,
            is_usual: heading["is_usual"] == true,
            workgroup_bytes: heading["workgroup_bytes"].as_u64().context("the tool gave no workgroup memory")?,
            ..Self::of_compiler(vendor, log).with_context(|| text("origin"))?
        })
    }

    /// What the compiler's `log` of one pipeline says, whichever program it was compiled for.
    pub fn of_compiler(vendor: Vendor, log: &str) -> Result<Self> {
        let figure = |name: &str| -> Result<u64> {
            let value =
                log.lines().find_map(|line| line.strip_prefix(STATISTIC)?.strip_prefix(name)?.strip_prefix('\t'));
            Ok(value.with_context(|| format!("the compiler gave no \"{name}\""))?.parse()?)
        };
        let (names, width) = (names(vendor), figure("Subgroup size")? as usize);
        Ok(Self {
            registers: figure(names.registers)?,
            spills: figure(names.spills)?,
            scratch_bytes: names.scratch.map_or(Ok(0), figure)?,
            occupancy: format!("{} {}", figure(names.occupancy)?, names.unit),
            // The assembly is the last of the listings.
            main_loop: log.rsplit_once(LISTING).and_then(|(_, listing)| Mix::of_main_loop(vendor, listing, width)),
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADING: &str = r#"{"origin": "a case", "is_default": true, "workgroup_bytes": 64}"#;

    #[test]
    fn scratch_memory_counts_as_a_spill() {
        let figures =
            ["Subgroup size\t64", "Spilled VGPRs\t0", "VGPRs\t256", "Scratch size\t512", "Subgroups per SIMD\t4"];
        let log = figures.map(|figure| format!("{STATISTIC}{figure}\n")).concat();
        let report = Report::parse(Vendor::Amd, &format!("{HEADING}\n{log}")).unwrap();
        assert_eq!((report.registers, report.spills, &report.occupancy[..]), (256, 0, "4 waves a SIMD"));
        assert!(report.is_spilling() && report.is_default && !report.is_usual);
    }

    #[test]
    fn a_kernel_that_the_compiler_passed_over_is_an_error() {
        assert!(Report::parse(Vendor::Intel, HEADING).is_err());
    }
}
