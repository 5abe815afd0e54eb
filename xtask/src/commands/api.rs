//! `cargo xtask api`: holds the public API to public-api.txt, which has one line for each thing that users can rely on.
//!
//! The `public-api` crate makes the lines. The file only ever grows, so it has all of every release.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::ensure;
use xshell::Shell;

use crate::{Result, cargo};

const SNAPSHOT: &str = "public-api.txt";

#[derive(clap::Args)]
pub struct Args {
    /// Add what is new to the snapshot
    #[arg(long)]
    update: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (sh, snapshot) = (Shell::new()?, cargo::root().join(SNAPSHOT));
    let (saved, current) = (sh.read_file(&snapshot)?, describe(&sh)?);
    let [saved, current] = [&saved, &current].map(|text| text.lines().collect::<BTreeSet<_>>());
    saved.difference(&current).for_each(|line| eprintln!("gone or changed: {line}"));
    current.difference(&saved).for_each(|line| eprintln!("new: {line}"));
    ensure!(saved.is_subset(&current), "programs may rely on every line of {SNAPSHOT}: put back what is gone");
    if args.update {
        sh.write_file(snapshot, current.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
    } else {
        ensure!(saved == current, "what is public stays for good; if these should, run `cargo xtask api --update`");
    }
    println!("ok  the public API has the {} lines of {SNAPSHOT}", current.len());
    Ok(ExitCode::SUCCESS)
}

fn describe(sh: &Shell) -> Result<String> {
    // rustdoc's JSON is unstable. Allowing that for this crate alone leaves the dependencies as they are built.
    let rustdoc = cargo::command(sh, "rustdoc").args([
        "--locked",
        "--lib",
        "--all-features",
        "--",
        "-Zunstable-options",
        "--output-format=json",
    ]);
    rustdoc.env("RUSTC_BOOTSTRAP", "ridgepoint").quiet().run()?;

    let lister = cargo::elsewhere(sh, "run")
        .args(["--quiet", "--locked", "--manifest-path"])
        .arg(cargo::root().join("xtask/api/Cargo.toml"));
    Ok(lister
        .arg("--target-dir")
        .arg(cargo::output_folder("api"))
        .arg(cargo::output_folder("doc/ridgepoint.json"))
        .read()?)
}
