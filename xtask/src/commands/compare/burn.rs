//! Builds both of Burn's routes, and hands them to benches/peers.rs.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use xshell::Shell;

use crate::driver::Driver;
use crate::{Result, cargo, process};

pub fn run(cases: &[String]) -> Result<ExitCode> {
    let peers = [build_burn("burn-wgsl", &[])?, build_burn("burn-spirv", &["--features", "spirv"])?];
    // Built beside the benchmark, so that both get the same features of their dependencies.
    let tool = cargo::executable("ridgepoint", &["--release", "--bench", "peers"])?;
    let sh = Shell::new()?;
    let bench = cargo::command(&sh, "bench")
        .args(["--bench", "peers", "--"])
        .args(peers.map(|peer| format!("--peer={}", peer.display())))
        .args(cases)
        // First calls are timed too, and Mesa would have their shaders from an earlier run.
        .env("MESA_SHADER_CACHE_DISABLE", "true");
    process::hand_over(Driver::unless_a_gpu_works(&tool)?.select_for(bench))
}

/// Builds peers/burn with `options`, and keeps the program as `name`.
fn build_burn(name: &str, options: &[&str]) -> Result<PathBuf> {
    let (sh, target) = (Shell::new()?, cargo::output_folder("peers"));
    sh.change_dir(cargo::root().join("peers/burn"));
    let build = cargo::elsewhere(&sh, "build").args(["--release", "--locked", "--target-dir"]).arg(&target);
    let kept = target.join(name).with_extension(env::consts::EXE_EXTENSION);
    sh.copy_file(cargo::artifact(build.args(options), "bin", "burn-peer")?, &kept)?;
    Ok(kept)
}
