//! Building the kernels with AMD's compiler, and reading what it says about them.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, bail};
use xshell::{Shell, cmd};

use crate::Result;
use crate::driver::Driver;

/// What `ridgepoint kernels` prints before it compiles each kernel.
const MARK: &str = "\nridgepoint-kernel\t";

/// The starts of the instructions that multiply and add floats.
const MULTIPLY_ADDS: [&str; 7] = ["v_fma", "v_dual_fma", "v_pk_fma", "v_mac_f", "v_mad_f", "v_dot2", "v_wmma"];

/// The compiler's account of one kernel.
#[derive(Debug, PartialEq)]
struct Report<'a> {
    is_default: bool,
    is_usual: bool,
    origin: &'a str,
    kernel: &'a str,
    registers: u32,
    scratch_bytes: u32,
    spilled_registers: u32,
    workgroup_bytes: u32,
    subgroups_per_simd: u32,
    /// The multiply-adds, and all instructions, of the innermost loop that has the most of the former.
    hot_loop: Option<(usize, usize)>,
}

pub fn compile(tool: &Path, chip: &str, args: &[&str]) -> Result<String> {
    let driver = Driver::named(&format!("amd:{chip}"))?.with("RADV_DEBUG", "shaderstats,asm,cs");
    let sh = Shell::new()?;
    let output = driver.select_for(cmd!(sh, "{tool} kernels {args...}")).ignore_status().output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        let end = log.rsplit(MARK).next().unwrap_or_default();
        bail!("{}: {}", output.status, end.lines().take(20).collect::<Vec<_>>().join("\n"));
    }
    let reports = log.split(MARK).skip(1).map(Report::parse).collect::<Result<Vec<_>>>()?;

    println!("Registers  Scratch  Workgroup  Subgroups  FMAs in the  Kernel (* is a default)");
    println!("             bytes      bytes     a SIMD     hot loop");
    reports.iter().filter(|report| report.is_usual || report.spills()).for_each(Report::print);
    let spilling = |is_default| reports.iter().filter(move |report| report.spills() && report.is_default == is_default);
    spilling(true).for_each(|report| println!("A default spills: {}", report.kernel));
    let defaults = reports.iter().filter(|report| report.is_default).count();
    let (others, spilling_others) = (reports.len() - defaults, spilling(false).count());
    match spilling(true).count() {
        _ if reports.is_empty() => bail!("no kernel is named like that"),
        0 => Ok(format!("{defaults} default kernels build without spills; {spilling_others} of {others} others spill")),
        count => bail!("{count} of {defaults} default kernels spill"),
    }
}

impl<'a> Report<'a> {
    fn parse(section: &'a str) -> Result<Self> {
        let (heading, log) = section.split_once('\n').unwrap_or((section, ""));
        let [role, scope, origin, kernel] = heading.split('\t').collect::<Vec<_>>()[..] else {
            bail!("cannot read the heading {heading:?}");
        };
        let (code, statistics) = log.split_once("*** SHADER STATS ***").unwrap_or((log, ""));
        let figure = |name: &str| {
            let value = statistics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok());
            value.with_context(|| format!("the compiler gave no \"{name}\" for {kernel}"))
        };
        Ok(Self {
            is_default: role == "default",
            is_usual: scope == "usual",
            origin,
            kernel,
            registers: figure("VGPRs")?,
            scratch_bytes: figure("Scratch size")?,
            spilled_registers: figure("Spilled VGPRs")?,
            workgroup_bytes: figure("LDS size")?,
            subgroups_per_simd: figure("Subgroups per SIMD")?,
            hot_loop: hot_loop(code),
        })
    }

    fn spills(&self) -> bool {
        self.scratch_bytes > 0 || self.spilled_registers > 0
    }

    fn print(&self) {
        let Self { registers, scratch_bytes: scratch, workgroup_bytes: workgroup, subgroups_per_simd, origin, .. } =
            self;
        let share = self.hot_loop.map_or("-".to_owned(), |(fmas, all)| format!("{}% of {all}", 100 * fmas / all));
        let (star, file) = (if self.is_default { '*' } else { ' ' }, self.kernel.split(' ').next().unwrap_or_default());
        println!(
            "{registers:9}  {scratch:7}  {workgroup:9}  {subgroups_per_simd:9}  {share:>11}  {star}{file} ({origin})"
        );
    }
}

/// Reads either LLVM's disassembly or, for chips that LLVM does not know, the compiler's own listing.
fn hot_loop(code: &str) -> Option<(usize, usize)> {
    let (mut instructions, mut blocks, mut loops) = (Vec::new(), HashMap::new(), Vec::<RangeInclusive<usize>>::new());
    for line in code.lines() {
        if line.starts_with("BB") {
            blocks.insert(line.trim_end().trim_end_matches(':'), instructions.len());
        } else if line.starts_with('\t') {
            let target = line.split([' ', ':']).find_map(|word| blocks.get(word)).filter(|_| line.contains("branch"));
            loops.extend(target.map(|&start| start..=instructions.len()));
            instructions
                .push(line.split_whitespace().any(|word| MULTIPLY_ADDS.iter().any(|fma| word.starts_with(fma))));
        }
    }
    let holds = |outer: &RangeInclusive<usize>, inner: &RangeInclusive<usize>| {
        outer.start() < inner.start() && inner.end() <= outer.end()
    };
    let innermost = loops.iter().filter(|outer| !loops.iter().any(|inner| holds(outer, inner)));
    let bodies = innermost.map(|range| &instructions[range.clone()]);
    bodies.map(|body| (body.iter().filter(|&&is_fma| is_fma).count(), body.len())).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATISTICS: &str = "*** SHADER STATS ***\nSGPRs: 128\nVGPRs: 256\nSpilled SGPRs: 1\nSpilled VGPRs: 0\n\
        LDS size: 4096\nScratch size: 512\nSubgroups per SIMD: 4\nPre-Sched VGPRs: 14\n";

    #[test]
    fn scratch_memory_counts_as_a_spill() {
        let section = format!("default\tcheck\ta case\ta kernel\n{STATISTICS}");
        let report = Report::parse(&section).unwrap();
        assert_eq!((report.registers, report.workgroup_bytes, report.subgroups_per_simd), (256, 4096, 4));
        assert!(report.spills() && report.is_default && !report.is_usual);
    }

    #[test]
    fn a_kernel_that_the_compiler_passed_over_is_an_error() {
        assert!(Report::parse("default\tusual\ta case\ta kernel\n").is_err());
    }

    #[test]
    fn the_hot_loop_is_found_in_both_listings() {
        let llvm = "BB0:\n\tv_fma_f32 v0\nBB1:\n\tv_fma_f32 v0\nBB2:\n\tv_fmac_f32_e32 v1 ; 00\n\ts_cbranch_scc1 BB3 ; 00\n\
            \ts_branch BB2 ; 00\nBB3:\n\ts_branch BB1\n";
        assert_eq!(hot_loop(llvm), Some((1, 3)));
        let own = "BB0\n/* kind: uniform */\nBB1\n\t v1: %2:v[1] = v_fmac_f32 %1:v[0]\n\ts_branch block:BB1\n";
        assert_eq!(hot_loop(own), Some((1, 2)));
        assert_eq!(hot_loop("BB0\n\ts_endpgm\n"), None);
    }
}
