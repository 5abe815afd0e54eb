//! `cargo xtask kit`: a folder that runs `ridgepoint collect` on a machine with no Rust and no network.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::{Result, cargo, install};

const MIB: f64 = (1 << 20) as f64;
const LARGEST_MIB: f64 = 40.0;

/// A library that a Linux server may lack, and the Debian package that each of its files is from.
struct Loader {
    library: &'static str,
    files: &'static [(&'static str, &'static str)],
}

const LOADERS: [Loader; 2] = [
    Loader { library: "libvulkan.so.1", files: &[("libvulkan.so.1", "libvulkan1")] },
    // NVIDIA's Vulkan driver does not start without this one.
    Loader { library: "libEGL.so.1", files: &[("libEGL.so.1", "libegl1"), ("libGLdispatch.so.0", "libglvnd0")] },
];

#[derive(clap::Args)]
pub struct Args {
    /// The system that the kit is for [default: this one]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// Pack this build of the tool, and make no release build
    #[arg(long, value_name = "FILE")]
    tool: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let sh = Shell::new()?;
    let triple = args.target.clone().map_or_else(|| cmd!(sh, "rustc --print host-tuple").read(), Ok)?;
    let tool = match &args.tool {
        Some(tool) => std::path::absolute(tool)?,
        None => build(args, &triple)?,
    };
    let kit = cargo::output_folder("kit").join(format!("ridgepoint-{triple}"));
    empty(&sh, &kit)?;

    sh.change_dir(cargo::root());
    let (program, script, script_name) = match () {
        () if triple.contains("windows") => ("ridgepoint.exe", "xtask/kit/run.bat", "run.bat"),
        // The Finder opens a script of this name in a terminal.
        () if triple.contains("apple") => ("ridgepoint", "xtask/kit/run.sh", "run.command"),
        () => ("ridgepoint", "xtask/kit/run.sh", "run.sh"),
    };
    sh.copy_file(tool, kit.join(program))?;
    sh.copy_file(script, kit.join(script_name))?;
    for file in ["xtask/kit/README.txt", "LICENSE-APACHE", "LICENSE-MIT"] {
        sh.copy_file(file, &kit)?;
    }
    if triple.contains("linux") {
        add_loaders(&sh, &triple, &kit.join("loaders"))?;
    }

    let size = bytes_in(&kit)? as f64 / MIB;
    ensure!(size < LARGEST_MIB, "{} takes {size:.1} MiB, and must take under {LARGEST_MIB}", kit.display());
    println!("ok  the kit takes {size:.1} MiB, in {}", kit.display());
    Ok(ExitCode::SUCCESS)
}

fn build(args: &Args, triple: &str) -> Result<PathBuf> {
    let mut options = vec!["--locked", "--release"];
    options.extend(args.target.iter().flat_map(|target| ["--target", target]));
    if triple == "x86_64-pc-windows-msvc" {
        // Without DXC, DirectX 12 falls back to a compiler that has neither f16 nor subgroups.
        options.extend(["--features", "wgpu/static-dxc"]);
    }
    cargo::executable("ridgepoint", &options)
}

/// Makes `kit` an empty folder, unless someone has run it there and would lose the results.
fn empty(sh: &Shell, kit: &Path) -> Result {
    let files = sh.read_dir(sh.create_dir(kit)?)?;
    let has_results = files.iter().any(|file| file.extension() == Some("gz".as_ref()));
    ensure!(!has_results, "{} holds the results of a run; move them elsewhere first", kit.display());
    Ok(files.iter().try_for_each(|file| sh.remove_path(file))?)
}

/// Copies each loader and its licences from this system into a folder of its name, which is where run.sh looks.
fn add_loaders(sh: &Shell, triple: &str, folder: &Path) -> Result {
    let arch = env::consts::ARCH;
    ensure!(triple.starts_with(arch), "the kit takes its loaders from this system, so build it on {triple}");
    for Loader { library, files } in LOADERS {
        let folder = sh.create_dir(folder.join(library))?;
        for (file, package) in files {
            install::debian(&[package])?;
            sh.copy_file(format!("/usr/lib/{arch}-linux-gnu/{file}"), &folder)?;
            sh.copy_file(format!("/usr/share/doc/{package}/copyright"), folder.join(format!("{package}-licence.txt")))?;
        }
    }
    Ok(())
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_dir() {
        fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
