//! `cargo xtask package`: checks what users get, in a folder outside the checkout.
//!
//! Every build shares the workspace's target folder and the dev profile, so that the dependencies build once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::{Result, cargo, install};

/// The most crates that the library may pull on Linux without its default features.
const MOST_CRATES: usize = 100;

/// What a library that prints nothing and installs no logger has no use for.
const NOISY: [&str; 7] = ["print!(", "println!(", "dbg!(", "stdout()", "stderr()", "set_logger", "env_logger"];

pub fn run() -> Result<ExitCode> {
    let sh = &Shell::new()?;
    let outside = sh.create_temp_dir()?;
    sh.change_dir(outside.path());

    println!("ok  the library pulls {} crates", count_crates(sh)?);
    check_silence(&cargo::root().join("src"))?;
    println!("ok  the library neither prints nor installs a logger");
    lint_workflows(sh)?;
    println!("ok  actionlint accepts the workflows");
    let unpacked = package(sh)?;
    println!("ok  cargo package verifies");

    let tool = install_tool(sh, "from-package", &["--path", &unpacked.to_string_lossy()])?;
    let driver = Driver::unless_a_gpu_works(&tool)?;
    run_main_job(sh, &driver, &tool)?;
    println!("ok  installed from the package, the tool runs its main job");
    let root = cargo::root();
    let (url, commit) = (format!("file://{}", root.display()), cmd!(sh, "git -C {root} rev-parse HEAD").read()?);
    let tool = install_tool(sh, "from-git", &["--git", &url, "--rev", &commit, "ridgepoint"])?;
    run_main_job(sh, &driver, &tool)?;
    println!("ok  installed from git, the tool runs its main job");
    run_snippet(sh, &driver, &unpacked)?;
    println!("ok  a new project runs the README's first snippet");
    Ok(ExitCode::SUCCESS)
}

fn count_crates(sh: &Shell) -> Result<usize> {
    let options = "--locked --package ridgepoint --no-default-features --edges normal,build --prefix none";
    let tree =
        cargo::command(sh, "tree").args(options.split(' ')).args(["--target", "x86_64-unknown-linux-gnu"]).read()?;
    let crates: BTreeSet<Vec<_>> = tree.lines().skip(1).map(|line| line.split(' ').take(2).collect()).collect();
    ensure!(crates.len() <= MOST_CRATES, "the library pulls {} crates, and may pull {MOST_CRATES}", crates.len());
    Ok(crates.len())
}

fn check_silence(path: &Path) -> Result {
    if path.is_dir() && !path.ends_with("bin") {
        return fs::read_dir(path)?.try_for_each(|entry| check_silence(&entry?.path()));
    }
    let is_library = path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs");
    let text = if is_library { fs::read_to_string(path)? } else { String::new() };
    let code = text.lines().take_while(|line| *line != "mod tests {").filter(|line| !line.trim().starts_with("//"));
    match code.into_iter().find(|line| NOISY.iter().any(|word| line.contains(word))) {
        Some(line) => bail!("the library must stay silent, but {} has `{}`", path.display(), line.trim()),
        None => Ok(()),
    }
}

fn lint_workflows(sh: &Shell) -> Result {
    let installed = || install::conda_forge("actionlint", &["actionlint"], "bin/actionlint");
    let actionlint = which::which("actionlint").or_else(|_| installed().map(|at| at.join("bin/actionlint")))?;
    let _in_checkout = sh.push_dir(cargo::root());
    Ok(sh.cmd(actionlint).run()?)
}

/// Packages and verifies the crate, and unpacks it into the shell's folder.
fn package(sh: &Shell) -> Result<PathBuf> {
    let (target, options) = (cargo::output_folder(""), ["--locked", "--allow-dirty", "--package", "ridgepoint"]);
    cargo::command(sh, "package").args(options).arg("--target-dir").arg(&target).run()?;
    let name = format!("ridgepoint-{}", version(sh)?);
    cmd!(sh, "tar -xzf {target}/package/{name}.crate").run()?;
    Ok(sh.current_dir().join(name))
}

fn version(sh: &Shell) -> Result<String> {
    let metadata = cargo::command(sh, "metadata").args(["--no-deps", "--format-version=1"]).read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == "ridgepoint");
    package.and_then(|package| package["version"].as_str()).map(String::from).context("ridgepoint has no version")
}

fn install_tool(sh: &Shell, folder: &str, source: &[&str]) -> Result<PathBuf> {
    let install = cargo::elsewhere(sh, "install").args(["--locked", "--debug", "--root", folder, "--target-dir"]);
    install.arg(cargo::output_folder("")).args(source).run()?;
    Ok(sh.current_dir().join(folder).join(format!("bin/ridgepoint{}", env::consts::EXE_SUFFIX)))
}

fn run_main_job(sh: &Shell, driver: &Driver, tool: &Path) -> Result {
    let report: Value = serde_json::from_str(&driver.select_for(cmd!(sh, "{tool} --quick --json")).read()?)?;
    let kernels = report["kernels"].as_array().map_or(&[][..], Vec::as_slice);
    let is_sound = !kernels.is_empty() && kernels.iter().all(|kernel| kernel["verified"] == true);
    ensure!(is_sound, "the main job did not verify its kernels: {report}");
    Ok(())
}

fn run_snippet(sh: &Shell, driver: &Driver, unpacked: &Path) -> Result {
    let readme = sh.read_file(unpacked.join("README.md"))?;
    let snippet = first_snippet(&readme).context("README.md has no ```rust snippet with a `fn main`")?;
    // The profile and the lock file are the crate's own, so that what was built for it serves here too.
    let own = sh.read_file(cargo::root().join("Cargo.toml"))?;
    let profiles = own.find("[profile.").map_or("", |start| &own[start..]);
    let manifest = format!(
        "[package]\nname = \"newcomer\"\nedition = \"2024\"\n\n[dependencies]\nridgepoint.path = {unpacked:?}\n\n{profiles}"
    );
    let _in_project = sh.push_dir("newcomer");
    sh.write_file("Cargo.toml", manifest)?;
    sh.write_file("src/main.rs", snippet)?;
    sh.copy_file(unpacked.join("Cargo.lock"), "Cargo.lock")?;
    Ok(driver.select_for(cargo::elsewhere(sh, "run")).arg("--target-dir").arg(cargo::output_folder("")).run()?)
}

/// The first Rust block of `markdown`, exactly as a reader would paste it, if it is a whole program.
fn first_snippet(markdown: &str) -> Option<&str> {
    let (code, _) = markdown.split_once("```rust")?.1.split_once('\n')?.1.split_once("```")?;
    code.contains("fn main").then_some(code)
}
