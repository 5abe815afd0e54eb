//! `ridgepoint kernels`, a hidden command: hands the kernels that plans can choose to `cargo xtask shaders`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ridgepoint::Gpu;
use ridgepoint::internal::cases::{Entry, PRESETS, inventory};

use crate::adapter_args::AdapterArgs;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Take only the kernels whose description contains one of these
    #[arg(value_name = "TEXT")]
    names: Vec<String>,

    /// Write the WGSL of every preset's kernels into this folder, instead of compiling this adapter's
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,

    /// Take the usual cases' defaults, and one kernel from each other shader file
    #[arg(long)]
    quick: bool,

    #[command(flatten)]
    adapter: AdapterArgs,
}

pub fn run(args: &Args) -> Outcome {
    let gpu = args.adapter.open()?;
    match &args.write {
        Some(folder) => write(args, &gpu, folder),
        None => compile(args, &gpu),
    }
}

/// Writes each distinct source to a numbered file, whose first line says what it is.
fn write(args: &Args, gpu: &Gpu, folder: &Path) -> Outcome {
    let (mut kernels, mut sources) = (HashSet::new(), HashSet::new());
    for preset in &PRESETS {
        let entries = args.select(inventory(gpu, &preset.capabilities, |_, _| {})?);
        for entry in entries.iter().filter(|entry| kernels.insert(entry.dispatch.kernel.clone())) {
            let source = entry.dispatch.kernel.source()?;
            let text = format!("// {}\n{source}", describe(entry));
            if sources.insert(source) {
                std::fs::write(folder.join(format!("{:04}.wgsl", sources.len())), text)?;
            }
        }
    }
    Ok(())
}

/// Compiles this adapter's kernels. Each is announced on standard error, where a driver prints its account of it.
fn compile(args: &Args, gpu: &Gpu) -> Outcome {
    for entry in args.select(inventory(gpu, gpu.capabilities(), |_, _| {})?) {
        let role = if entry.is_default { "default" } else { "tuned" };
        let scope = if entry.is_usual { "usual" } else { "check" };
        writeln!(io::stderr(), "\nridgepoint-kernel\t{role}\t{scope}\t{}\t{}", entry.origin, entry.dispatch.kernel)?;
        gpu.compile(&entry.dispatch)?;
    }
    Ok(())
}

impl Args {
    fn select(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let mut files = HashSet::new();
        entries.retain(|entry| {
            let description = describe(entry);
            let is_named = self.names.is_empty() || self.names.iter().any(|name| description.contains(name));
            is_named
                && (files.insert(entry.dispatch.kernel.name()) || entry.is_usual && entry.is_default || !self.quick)
        });
        entries
    }
}

fn describe(entry: &Entry) -> String {
    format!("{} ({})", entry.dispatch.kernel, entry.origin)
}
