//! `cargo xtask drivers`: `ridgepoint check` on every driver that needs no GPU.
//!
//! Nearly all the time goes into compiling pipelines, and each run compiles its own. So the modes that need no
//! particular driver share runs with the drivers, and since a compiler keeps only one core busy, runs go side by side.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::selection::{Selection, Summary};
use crate::{Result, cargo, install};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// An option of `ridgepoint check`.
    Option(&'static str),
    ShaderChecks,
    ValidationLayer,
}

const FAMILIES: Mode = Mode::Option("--families");
const POISON: Mode = Mode::Option("--poison");

struct Setup {
    name: &'static str,
    driver: &'static str,
    modes: &'static [Mode],
    /// What the report's heading must say, lest a run pass on some other adapter than the one meant.
    shows: &'static str,
    is_in_quick: bool,
}

const fn setup(name: &'static str, driver: &'static str, modes: &'static [Mode], shows: &'static str) -> Setup {
    Setup { name, driver, modes, shows, is_in_quick: false }
}

const SETUPS: [Setup; 7] = [
    setup("lavapipe", "lavapipe:8", &[FAMILIES, Mode::ValidationLayer], "subgroups of 8, f16, 8x8 matrix units"),
    Setup { is_in_quick: true, ..setup("width-4", "lavapipe:4", &[FAMILIES, POISON], "subgroups of 4,") },
    setup("width-16", "lavapipe:16", &[FAMILIES, Mode::ShaderChecks], "subgroups of 16,"),
    setup("webgpu", "lavapipe:8", &[FAMILIES, POISON, Mode::Option("--webgpu-defaults")], "Features  none"),
    setup("lavapipe-old", "lavapipe-old", &[FAMILIES], "llvmpipe"),
    setup("swiftshader", "swiftshader", &[FAMILIES], "SwiftShader"),
    Setup { is_in_quick: true, ..setup("gl", "gl", &[FAMILIES], "(GL, software)") },
];

/// The one test that the current lavapipe cannot serve, since it never refuses an allocation.
const OUT_OF_MEMORY: &str = "out-of-memory";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Args { selection }: &Args) -> Result<ExitCode> {
    let names: Vec<_> = SETUPS.iter().map(|setup| setup.name).chain([OUT_OF_MEMORY]).collect();
    selection.validate(&names)?;
    let tool = cargo::tool_for_tests()?;
    let setups = SETUPS.iter().filter(|setup| selection.wants(setup.name, setup.is_in_quick));
    // Whatever must be installed is installed here, one thing at a time.
    let runs: Vec<_> = setups.map(|setup| (setup, command(&tool, setup))).collect();

    let (runs, summary) = (Mutex::new(runs.into_iter()), Summary::default());
    let next = || runs.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((setup, command)) = next() {
                    summary.record(setup.name, || check(command?.args(selection.tool_args()), setup));
                }
            });
        }
    });
    if selection.wants(OUT_OF_MEMORY, true) {
        summary.record(OUT_OF_MEMORY, run_out_of_memory);
    }
    Ok(summary.finish())
}

fn command(tool: &Path, setup: &Setup) -> Result<Command> {
    let sh = Shell::new()?;
    let mut command = Command::from(Driver::named(setup.driver)?.select_for(cmd!(sh, "{tool} check")));
    command.env("NO_COLOR", "1");
    for variable in ["RIDGEPOINT_ADAPTER", "RIDGEPOINT_DISABLE", "RIDGEPOINT_SHADER_CHECKS"] {
        command.env_remove(variable);
    }
    for mode in setup.modes {
        match mode {
            Mode::Option(option) => command.arg(option),
            Mode::ShaderChecks => command.env("RIDGEPOINT_SHADER_CHECKS", "1"),
            Mode::ValidationLayer => with_validation_layer(&mut command)?,
        };
    }
    Ok(command)
}

fn check(command: &mut Command, setup: &Setup) -> Result<String> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut layer_loaded, mut complaints) = (false, 0);
    // The report is short and comes last, so its pipe cannot fill while this one is being read.
    for line in BufReader::new(child.stderr.take().context("no standard error")?).lines() {
        let line = line?;
        layer_loaded |= line.contains(r#"Insert instance layer "VK_LAYER_KHRONOS_validation""#);
        complaints += usize::from(line.starts_with("error [wgpu"));
        if !line.starts_with("[Vulkan Loader]") {
            eprintln!("{}: {line}", setup.name);
        }
    }
    let output = child.wait_with_output()?;
    let report = String::from_utf8(output.stdout)?;
    print!("\n== {} has ended\n{report}", setup.name);

    let totals = report.lines().next_back().unwrap_or("no report");
    ensure!(output.status.success(), "{totals}; {}", output.status);
    ensure!(report.contains(setup.shows), "the adapter does not show \"{}\"", setup.shows);
    ensure!(complaints == 0, "{totals}, but wgpu or the validation layer logged {complaints} errors");
    ensure!(layer_loaded || !setup.modes.contains(&Mode::ValidationLayer), "the layer did not load");
    Ok(totals.to_owned())
}

/// wgpu loads the layer when it is asked to validate, and logs what the layer finds.
fn with_validation_layer(command: &mut Command) -> Result<&mut Command> {
    let prefix = install::khronos_tools()?;
    let drivers = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "LD_LIBRARY_PATH"));
    let libraries = std::env::join_paths(drivers.into_iter().chain([prefix.join("lib").as_os_str()]))?;
    command.env("LD_LIBRARY_PATH", libraries).env("VK_LAYER_PATH", prefix.join("share/vulkan/explicit_layer.d"));
    let variables =
        [("WGPU_VALIDATION", "1"), ("WGPU_DEBUG", "1"), ("VK_LOADER_DEBUG", "layer"), ("RUST_LOG", "error")];
    Ok(command.envs(variables))
}

fn run_out_of_memory() -> Result<String> {
    let sh = Shell::new()?;
    let test = Driver::named("lavapipe-old")?.select_for(cargo::command(&sh, "test"));
    let test = test.args(["--test", "gpu", "--", "--ignored", "an_allocation_that_the_driver_refuses"]);
    let report = test.ignore_status().read()?;
    println!("{report}");
    ensure!(report.contains("test result: ok. 1 passed"), "the test did not pass");
    Ok("tensors outlive an allocation that lavapipe-old refuses".to_owned())
}
