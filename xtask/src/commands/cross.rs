//! `cargo xtask cross`: type-checks the crate for the systems that CI does not run on.

use std::process::ExitCode;

use anyhow::anyhow;
use xshell::{Cmd, Shell, cmd};

use crate::{Result, cargo, install};

/// Each target's short name, its triple, and what of the crate exists there.
const TARGETS: [(&str, &str, &[&str]); 3] = [
    ("windows", "x86_64-pc-windows-msvc", &["--lib", "--bins"]),
    ("apple", "aarch64-apple-darwin", &["--lib", "--bins"]),
    ("wasm", "wasm32-unknown-unknown", &["--lib", "--no-default-features"]),
];

/// The version of conda-forge's toolchain, which stands in where this one lacks a target.
pub const CONDA_RUST: &str = "1.96";

#[derive(clap::Args)]
pub struct Args {
    /// All of them, unless some are named
    #[arg(value_name = "TARGET", value_parser = TARGETS.map(|target| target.0))]
    targets: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let sh = Shell::new()?;
    for (name, triple, parts) in TARGETS {
        if args.targets.is_empty() || args.targets.iter().any(|wanted| wanted == name) {
            cargo_for(&sh, triple, "check")?.args(parts).run()?;
            println!("ok  the crate type-checks for {triple}");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// `cargo SUBCOMMAND` for `triple`, with a toolchain that has its standard library.
pub fn cargo_for<'a>(sh: &'a Shell, triple: &str, subcommand: &str) -> Result<Cmd<'a>> {
    let is_installed = sh.path_exists(cmd!(sh, "rustc --print target-libdir --target {triple}").read()?);
    let cargo = if is_installed { cargo::command(sh, subcommand) } else { conda_cargo(sh, triple, subcommand)? };
    Ok(cargo.args(["--locked", "--target", triple]))
}

fn conda_cargo<'a>(sh: &'a Shell, triple: &str, subcommand: &str) -> Result<Cmd<'a>> {
    let mut packages = vec![format!("rust={CONDA_RUST}")];
    packages.extend(TARGETS.map(|target| format!("rust-std-{}={CONDA_RUST}", target.1)));
    let packages: Vec<_> = packages.iter().map(String::as_str).collect();
    let prefix = install::conda_forge(&format!("rust-{CONDA_RUST}"), &packages, &format!("lib/rustlib/{triple}"))
        .map_err(|error| anyhow!("{error:#}; `rustup target add {triple}` does as well"))?;

    let cargo = cargo::with(sh, &prefix.join("bin/cargo"), subcommand).env("RUSTC", prefix.join("bin/rustc"));
    // A target folder of its own keeps the two compilers from replacing each other's work.
    Ok(cargo.arg("--target-dir").arg(cargo::output_folder("cross")).env_remove("LD_LIBRARY_PATH"))
}
