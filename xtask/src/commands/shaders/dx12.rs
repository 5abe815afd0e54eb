//! Compiling naga's HLSL with Microsoft's DXC and FXC, under Wine. naga can write HLSL that neither takes.

use std::path::Path;

use anyhow::{Context, ensure};
use rayon::prelude::*;
use xshell::Shell;

use super::{Source, naga};
use crate::wine::{Compiler, MINGW, Wine, compile_c};
use crate::{Result, cargo};

const SLOWEST_SHOWN: usize = 12;

/// What a compiler made of one kernel.
struct Verdict<'a> {
    source: &'a Source,
    cpu_seconds: f64,
    /// Empty if the kernel compiles.
    complaint: String,
}

/// Prints the compile times of the slowest kernels, and then the faults.
pub fn compile(sources: &[Source], compiler: Compiler) -> Result<String> {
    let (sh, wine) = (Shell::new()?, Wine::installed()?);
    let program = sh.create_dir(cargo::output_folder("dx12"))?.join("compile.exe");
    compile_c(&sh, MINGW, "commands/shaders/dx12.c", &program).run()?;

    naga::run_translator(sources, extension(compiler))?;
    // Kernels with f64, matrix units or more workgroup memory than DX12 gives have no HLSL.
    let sources: Vec<_> =
        sources.iter().filter(|source| source.file.with_extension(extension(compiler)).exists()).collect();

    let threads = rayon::current_num_threads();
    let share = |first| sources.iter().copied().skip(first).step_by(threads).collect::<Vec<_>>();
    let shares = (0..threads).into_par_iter().map(|first| compile_in_turn(&wine, &program, compiler, &share(first)));
    let shares = shares.collect::<Result<Vec<_>>>()?;
    report(shares.into_iter().flatten().collect())
}

/// That of the HLSL for the compiler's shader model.
fn extension(compiler: Compiler) -> &'static str {
    match compiler {
        Compiler::Dxc => "hlsl",
        Compiler::Fxc => "sm5.hlsl",
    }
}

/// Gives `sources` to one run of dx12.c, since starting Wine takes longer than most kernels do.
fn compile_in_turn<'a>(
    wine: &Wine,
    program: &Path,
    compiler: Compiler,
    sources: &[&'a Source],
) -> Result<Vec<Verdict<'a>>> {
    let line = |source: &&Source| format!("{}\n", source.file.with_extension(extension(compiler)).display());
    let files: String = sources.iter().map(line).collect();
    let answers = wine.command(&Shell::new()?, program).arg(compiler.name()).stdin(files).ignore_status().read()?;
    let mut answers = answers.lines();
    let verdict = |&source: &&'a Source| {
        let answer = answers.next().and_then(|answer| answer.split_once('\t'));
        let (seconds, complaint) =
            answer.with_context(|| format!("the compiler stopped at {}", source.file.display()))?;
        Ok(Verdict { source, cpu_seconds: seconds.parse()?, complaint: complaint.trim().to_owned() })
    };
    sources.iter().map(verdict).collect()
}

fn report(mut verdicts: Vec<Verdict>) -> Result<String> {
    verdicts.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
    println!("CPU s  Kernel");
    for Verdict { source, cpu_seconds, .. } in &verdicts[verdicts.len().saturating_sub(SLOWEST_SHOWN)..] {
        println!("{cpu_seconds:5.2}  {}", source.description());
    }
    let refused: Vec<_> = verdicts.iter().filter(|verdict| !verdict.complaint.is_empty()).collect();
    refused.iter().for_each(|verdict| verdict.source.report(&verdict.complaint));
    ensure!(refused.is_empty(), "{} of {} kernels do not compile", refused.len(), verdicts.len());

    let slowest = verdicts.last().context("none of these kernels can run on DX12")?.cpu_seconds;
    let total: f64 = verdicts.iter().map(|verdict| verdict.cpu_seconds).sum();
    Ok(format!("{} kernels compile in {total:.0} s of CPU time, the slowest in {slowest:.1} s", verdicts.len()))
}
