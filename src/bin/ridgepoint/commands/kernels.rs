//! `ridgepoint kernels`, a hidden command: hands the kernels that plans can choose to `cargo xtask shaders`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ridgepoint::Gpu;
use ridgepoint::internal::cases::{Entry, PRESETS, inventory};
use ridgepoint::wgpu::naga;

use crate::adapter_args::AdapterArgs;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// A case such as linear:1x4096x4096:q4_k is taken instead of the catalogue. Any other text keeps the kernels whose
    /// description contains it.
    #[arg(value_name = "CASE|TEXT")]
    names: Vec<String>,

    /// Write the WGSL of every preset's kernels into this folder, instead of compiling this adapter's
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,

    /// With --write, take only the presets whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    presets: String,

    /// Take only the kernels that some case gets without tuning
    #[arg(long)]
    defaults: bool,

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
    for preset in PRESETS.iter().filter(|preset| preset.name.contains(&args.presets)) {
        let entries = args.list(&preset.handle(gpu))?;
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
    for entry in args.list(gpu)? {
        let Entry { dispatch, origin, is_default, is_usual } = &entry;
        let heading = serde_json::json!({
            "shader": dispatch.kernel.name(),
            "origin": origin,
            "is_default": is_default,
            "is_usual": is_usual,
            "workgroup_bytes": workgroup_bytes(&dispatch.kernel.source()?),
        });
        writeln!(io::stderr(), "\nridgepoint-kernel\t{heading}")?;
        gpu.compile(&entry.dispatch)?;
    }
    Ok(())
}

impl Args {
    /// The kernels that these arguments ask for, as `gpu` plans them.
    fn list(&self, gpu: &Gpu) -> Outcome<Vec<Entry>> {
        // No variant has a colon in its name, so a mistyped case is an error and not a filter.
        let (cases, texts): (Vec<_>, Vec<_>) = self.names.iter().cloned().partition(|name| name.contains(':'));
        let (mut entries, mut files) = (inventory(gpu, &cases, |_, _| {})?, HashSet::new());
        entries.retain(|entry| {
            let description = describe(entry);
            (texts.is_empty() || texts.iter().any(|text| description.contains(text)))
                && (entry.is_default || !self.defaults)
                && (files.insert(entry.dispatch.kernel.name()) || entry.is_usual && entry.is_default || !self.quick)
        });
        Ok(entries)
    }
}

fn describe(entry: &Entry) -> String {
    format!("{} ({})", entry.dispatch.kernel, entry.origin)
}

/// What the kernel declares, which not every compiler reports.
fn workgroup_bytes(source: &str) -> Option<u32> {
    let module = naga::front::wgsl::parse_str(source).ok()?;
    let shared = module.global_variables.iter().filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
    Some(shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx())).sum())
}
