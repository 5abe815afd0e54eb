//! `cargo xtask lint`: the usual checkers for the code that is not Rust.

use std::process::ExitCode;

use xshell::{Shell, cmd};

use crate::{Result, cargo, install};

pub fn run() -> Result<ExitCode> {
    let bin = install::conda_forge("linters", &["ruff", "mypy", "shellcheck"], "bin/shellcheck")?.join("bin");
    let sh = Shell::new()?;
    sh.change_dir(cargo::root());
    let tracked = |patterns: &[&str]| -> Result<Vec<String>> {
        Ok(cmd!(sh, "git ls-files {patterns...}").read()?.lines().map(String::from).collect())
    };

    let (python, cache) = (&tracked(&["*.py"])?, cargo::output_folder("mypy"));
    cmd!(sh, "{bin}/ruff format --no-cache --check {python...}").run()?;
    cmd!(sh, "{bin}/ruff check --no-cache {python...}").run()?;
    // PyTorch is too large to install for its annotations alone.
    cmd!(sh, "{bin}/mypy --strict --ignore-missing-imports --cache-dir {cache} {python...}").run()?;
    let shell = tracked(&["*.sh", ".ci/run"])?;
    cmd!(sh, "{bin}/shellcheck {shell...}").run()?;
    println!("ok  ruff, mypy and shellcheck find nothing");
    Ok(ExitCode::SUCCESS)
}
