//! `cargo xtask on`: any program, on one named driver.

use std::ffi::OsString;
use std::process::ExitCode;

use xshell::Shell;

use crate::driver::Driver;
use crate::{Result, process};

#[derive(clap::Args)]
pub struct Args {
    /// lavapipe[:4|:8|:16], lavapipe-old, swiftshader, gl or amd:CHIP
    driver: String,

    /// The program and its arguments, such as `cargo test`
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let sh = Shell::new()?;
    process::hand_over(Driver::named(&args.driver)?.select_for(sh.cmd(&args.program[0]).args(&args.program[1..])))
}
