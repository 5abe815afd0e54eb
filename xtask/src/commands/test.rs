//! `cargo xtask test`: `cargo test`, on a driver that works.

use std::process::ExitCode;

use xshell::Shell;

use crate::driver::Driver;
use crate::{Result, cargo, process};

#[derive(clap::Args)]
pub struct Args {
    /// Passed on to `cargo test`
    #[arg(allow_hyphen_values = true)]
    args: Vec<String>,

    /// Passed on to the test programs
    #[arg(last = true)]
    test_args: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (sh, driver) = (Shell::new()?, Driver::unless_a_gpu_works(&cargo::tool_for_tests()?)?);
    let test = cargo::command(&sh, "test").args(["--package", "ridgepoint", "--package", "xtask"]).args(&args.args);
    let separator = (!args.test_args.is_empty()).then_some("--");
    process::hand_over(driver.select_for(test).args(separator).args(&args.test_args))
}
