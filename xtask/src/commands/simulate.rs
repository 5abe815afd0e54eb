//! `cargo xtask simulate`: builds the simulator, and hands it the arguments.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::{Cmd, Shell};

use crate::{Result, cargo, process};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed on to the simulator
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    process::hand_over(command(&Shell::new()?)?.args(&args.args))
}

pub fn command(sh: &Shell) -> Result<Cmd<'_>> {
    // Built beside the tool's tests, it shares their wgpu.
    let beside_tests = ["--package", "simulator", "--package", "ridgepoint", "--test", "tool"];
    Ok(sh.cmd(cargo::executable("simulate", &beside_tests)?))
}
