//! `cargo xtask compare`: this crate's speed beside that of other libraries, on one adapter.

mod burn;
mod llama_cpp;

use std::process::ExitCode;

use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Compare a whole model with llama.cpp's Vulkan back end, in place of single cases with Burn
    #[arg(long, conflicts_with = "cases")]
    llama_cpp: bool,

    #[command(flatten)]
    model: llama_cpp::Args,

    /// Passed on to benches/peers.rs
    #[arg(value_name = "CASE", trailing_var_arg = true, allow_hyphen_values = true)]
    cases: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.llama_cpp { llama_cpp::run(&args.model) } else { burn::run(&args.cases) }
}
