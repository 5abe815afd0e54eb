//! The project's chores, run as `cargo xtask COMMAND`.

mod cargo;
mod chromium;
mod commands;
mod driver;
mod install;
mod llama_cpp;
mod process;
mod selection;
mod table;
mod vendors;
mod wine;

use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = anyhow::Result<T>;

/// The project's chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
#[command(after_help = "Drivers and tools are installed on first use. See docs/platforms.md.")]
enum Command {
    /// Run the ridgepoint tool, on a software driver if no GPU works
    Run(commands::run::Args),
    /// Run the quick tests, or with --all the rest, on a software driver if no GPU works
    Test(commands::test::Args),
    /// Run a program on one driver that needs no GPU
    On(commands::on::Args),
    /// Run `ridgepoint check` on every driver that needs no GPU
    Drivers(commands::drivers::Args),
    /// Run the main job and `ridgepoint check` on DX12, under Wine, with DXC and FXC
    Windows(commands::windows::Args),
    /// Put every kernel through naga's back ends, Chromium, DXC, FXC and five vendors' compilers
    Shaders(commands::shaders::Args),
    /// Run the kernels in the simulator, as each kind of GPU would
    Simulate(commands::simulate::Args),
    /// Print the counts by which the GPU kernels are judged, from the simulator and the vendors' compilers
    Counts(commands::counts::Args),
    /// Type-check for other systems
    Cross(commands::cross::Args),
    /// Test the browser example in headless Chromium, or serve it
    Browser(commands::browser::Args),
    /// Time this crate and Burn or llama.cpp in alternating rounds; the first build of Burn takes 20 minutes
    Compare(commands::compare::Args),
    /// Hold the public API to public-api.txt
    Api(commands::api::Args),
    /// Build the field kit: a folder that checks and measures a GPU, with no Rust and no network
    Kit(commands::kit::Args),
    /// Lint and type-check the Python and shell scripts
    Lint,
    /// Check the package, its installation, the README's snippet and the workflows
    Package,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => commands::run::run(&args),
        Command::Test(args) => commands::test::run(&args),
        Command::On(args) => commands::on::run(&args),
        Command::Drivers(args) => commands::drivers::run(&args),
        Command::Windows(args) => commands::windows::run(&args),
        Command::Simulate(args) => commands::simulate::run(&args),
        Command::Shaders(args) => commands::shaders::run(&args),
        Command::Counts(args) => commands::counts::run(&args),
        Command::Cross(args) => commands::cross::run(&args),
        Command::Browser(args) => commands::browser::run(&args),
        Command::Compare(args) => commands::compare::run(&args),
        Command::Api(args) => commands::api::run(&args),
        Command::Kit(args) => commands::kit::run(&args),
        Command::Lint => commands::lint::run(),
        Command::Package => commands::package::run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
