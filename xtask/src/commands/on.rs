//! `cargo xtask on`: any program, on one named driver.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use xshell::Shell;

use crate::driver::Driver;
use crate::vendors::{CHIPS, Chip, Mesa};
use crate::{Result, process};

#[derive(clap::Args)]
pub struct Args {
    /// With VENDOR:CHIP, print the compiler's statistics and code for each pipeline
    #[arg(long)]
    statistics: bool,

    /// lavapipe[:4|:8|:16], lavapipe-old, swiftshader, gl, or a VENDOR:CHIP such as intel:tgl, which only compiles
    driver: String,

    /// The program and its arguments, such as `cargo test`
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (sh, program) = (Shell::new()?, &args.program[0]);
    let vendor = args.driver.split(':').next();
    let command = if CHIPS.iter().any(|chip| Some(&*chip.vendor.name()) == vendor) {
        let chip = CHIPS.iter().find(|chip| chip.to_string() == args.driver).with_context(|| {
            format!(
                "there is no chip {}; there are {}",
                args.driver,
                CHIPS.map(|chip: Chip| chip.to_string()).join(", ")
            )
        })?;
        let mesa = Mesa::install()?;
        let command = mesa.command(&sh, *chip, program)?;
        if args.statistics { mesa.with_statistics(command)? } else { command }
    } else {
        Driver::named(&args.driver)?.select_for(sh.cmd(program))
    };
    process::hand_over(command.args(&args.program[1..]))
}
