//! `cargo xtask run`: the release build of the tool, on a driver that works.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

use crate::driver::Driver;
use crate::{Result, cargo, process};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed on to the tool
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (sh, tool) = (Shell::new()?, cargo::executable("ridgepoint", &["--release"])?);
    process::hand_over(Driver::unless_a_gpu_works(&tool)?.select_for(sh.cmd(tool)).args(&args.args))
}
