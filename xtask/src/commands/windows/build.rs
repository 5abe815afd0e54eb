//! Building the tool for Windows. conda-forge has no standard library for MinGW, so that is built from its source too.

use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

use crate::commands::cross::CONDA_RUST;
use crate::{Result, cargo, install};

const TARGET: &str = "x86_64-pc-windows-gnu";

/// Builds ridgepoint.exe, and returns its path.
pub fn tool() -> Result<PathBuf> {
    let packages = [&*format!("rust={CONDA_RUST}"), &*format!("rust-src={CONDA_RUST}")];
    let toolchain = install::conda_forge(&format!("rust-src-{CONDA_RUST}"), &packages, "lib/rustlib/src")?;
    let sh = Shell::new()?;
    // Building the standard library is an unstable feature.
    sh.set_var("RUSTC_BOOTSTRAP", "1");
    build_startup_objects(&sh, &toolchain)?;

    let build = cargo::with(&sh, &toolchain.join("bin/cargo"), "build")
        .args(["--locked", "--bin", "ridgepoint", "-Zbuild-std=std,panic_unwind", "--target", TARGET])
        .arg("--target-dir")
        .arg(cargo::output_folder("windows"))
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env_remove("LD_LIBRARY_PATH")
        // Optimising would take longer than it saves, since a run's time goes to the shader compilers.
        .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo::artifact(build, "bin", "ridgepoint")
}

/// Every program is linked with these two, and `-Zbuild-std` leaves them out.
fn build_startup_objects(sh: &Shell, toolchain: &Path) -> Result {
    let sources = toolchain.join("lib/rustlib/src/rust/library/rtstartup");
    let folder = sh.create_dir(toolchain.join("lib/rustlib").join(TARGET).join("lib"))?;
    for name in ["rsbegin", "rsend"] {
        let object = folder.join(name).with_extension("o");
        if !object.exists() {
            cmd!(sh, "{toolchain}/bin/rustc --target {TARGET} --emit=obj -o {object} {sources}/{name}.rs").run()?;
        }
    }
    Ok(())
}
