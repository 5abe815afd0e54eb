//! `cargo xtask shaders`: puts every kernel that a plan can choose through the compilers that users have.

mod chromium;
mod dx12;
mod naga;
mod vendors;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::selection::{Selection, Summary};
use crate::vendors::{CHIPS, LAPTOP_CHIPS};
use crate::wine::Compiler;
use crate::{Result, cargo};

/// One kernel's finished WGSL.
struct Source {
    file: PathBuf,
    text: String,
}

impl Source {
    /// The kernel's name and constants, and the case that has it.
    fn description(&self) -> &str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("// ")
    }

    /// Prints what is wrong with this kernel.
    fn report(&self, fault: &str) {
        println!("{}: {fault}\n    {}", self.file.display(), self.description());
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Args { selection }: &Args) -> Result<ExitCode> {
    selection.validate(&[&["naga", "chromium", "dxc", "fxc"][..], &CHIPS.map(|chip| chip.name)].concat())?;
    let (tool, summary) = (cargo::tool_for_tests()?, Summary::default());
    let sources_of = |adapters| write_sources(&tool, adapters, selection);
    if ["naga", "chromium", "dxc"].iter().any(|part| selection.wants(part, true)) {
        let sources = sources_of("")?;
        if selection.wants("naga", true) {
            summary.record("naga", || naga::translate(&sources));
        }
        if selection.wants("chromium", true) {
            summary.record("chromium", || chromium::compile(&sources));
        }
        if selection.wants("dxc", true) {
            summary.record("dxc", || dx12::compile(&sources, Compiler::Dxc));
        }
    }
    if selection.wants("fxc", true) {
        summary.record("fxc", || dx12::compile(&sources_of("FXC")?, Compiler::Fxc));
    }
    let is_wanted = |name| selection.names(name) || LAPTOP_CHIPS.contains(&name) && selection.wants(name, true);
    let chips: Vec<_> = CHIPS.into_iter().filter(|chip| is_wanted(chip.name)).collect();
    if !chips.is_empty() {
        vendors::compile(&tool, &chips, &selection.tool_args(), &summary);
    }
    Ok(summary.finish())
}

/// Has the tool write out the kernels of each kind of adapter whose name contains `adapters`.
fn write_sources(tool: &Path, adapters: &str, selection: &Selection) -> Result<Vec<Source>> {
    let (sh, folder) = (Shell::new()?, cargo::output_folder(&format!("shaders{adapters}")));
    sh.remove_path(&folder)?;
    sh.create_dir(&folder)?;
    let write = cmd!(sh, "{tool} kernels --write {folder} --presets={adapters}").args(selection.tool_args());
    Driver::unless_a_gpu_works(tool)?.select_for(write).quiet().run()?;

    let files = sh.read_dir(&folder)?;
    ensure!(!files.is_empty(), "no kernel is named like that");
    println!("{} kernels are in {}", files.len(), folder.display());
    files.into_iter().map(|file| Ok(Source { text: sh.read_file(&file)?, file })).collect()
}
