//! `cargo xtask shaders`: puts every kernel that a plan can choose through the compilers that CI cannot run on.

mod amd;
mod chromium;
mod naga;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::selection::{Selection, Summary};
use crate::{Result, cargo};

/// RDNA 3.5 with matrix units, RDNA 2, and Vega, which has only subgroups of 64.
const CHIPS: [&str; 3] = ["gfx1150", "navi21", "renoir"];

/// One kernel's finished WGSL.
struct Source {
    file: PathBuf,
    text: String,
}

impl Source {
    /// Prints what is wrong with this kernel.
    fn report(&self, fault: &str) {
        println!("{}: {fault}\n    {}", self.file.display(), self.text.lines().next().unwrap_or_default());
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Args { selection }: &Args) -> Result<ExitCode> {
    selection.validate(&[&["naga", "chromium"][..], &CHIPS].concat())?;
    let tool = cargo::tool_for_tests()?;
    let summary = Summary::default();
    let [naga, chromium] = ["naga", "chromium"].map(|step| selection.wants(step, true));
    let sources = if naga || chromium { write_sources(&tool, selection)? } else { Vec::new() };
    if naga {
        summary.record("naga", || naga::translate(&sources));
    }
    if chromium {
        summary.record("chromium", || chromium::compile(&sources));
    }
    for chip in CHIPS.into_iter().filter(|&chip| selection.wants(chip, chip == CHIPS[0])) {
        summary.record(chip, || amd::compile(&tool, chip, &selection.tool_args()));
    }
    Ok(summary.finish())
}

/// Has the tool write out the kernels of every kind of adapter.
fn write_sources(tool: &Path, selection: &Selection) -> Result<Vec<Source>> {
    let (sh, folder) = (Shell::new()?, cargo::output_folder("shaders"));
    sh.remove_path(&folder)?;
    sh.create_dir(&folder)?;
    let write = cmd!(sh, "{tool} kernels --write {folder}").args(selection.tool_args());
    Driver::unless_a_gpu_works(tool)?.select_for(write).run()?;

    let files = sh.read_dir(&folder)?;
    ensure!(!files.is_empty(), "no kernel is named like that");
    println!("{} kernels are in {}", files.len(), folder.display());
    files.into_iter().map(|file| Ok(Source { text: sh.read_file(&file)?, file })).collect()
}
