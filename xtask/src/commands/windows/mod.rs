//! `cargo xtask windows`: the tool for Windows on DX12, under Wine and on lavapipe, with DXC and with FXC.

mod build;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell};

use crate::driver::Driver;
use crate::selection::Summary;
use crate::wine::{Compiler, Display, Wine};
use crate::{Result, cargo, process};

/// Matmul, GEMV, attention, sum and softmax.
const MAIN_JOB_KERNELS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Give the main job small sizes, and check each variant once, with DXC alone
    #[arg(long)]
    quick: bool,

    /// The compilers to use
    #[arg(long, value_name = "COMPILER,...", value_delimiter = ',', default_value = "dxc,fxc")]
    only: Vec<Compiler>,

    /// Only check the cases or variants that are named so
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,

    /// Only run the tool with these arguments, and with the first of the compilers
    #[arg(last = true, value_name = "ARGUMENT", conflicts_with_all = ["quick", "filters"])]
    tool_args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (sh, wine, driver) = (Shell::new()?, Wine::installed()?, Driver::named("lavapipe")?);
    wine.build_direct3d()?;
    let executable = build::tool()?;
    let display = Display::start()?;
    wine.wait_until_idle(&sh)?;
    sh.set_var("DISPLAY", &display.name);
    let outcome =
        run_with(args, |compiler| Tool { sh: &sh, wine: &wine, driver: &driver, executable: &executable, compiler });
    wine.wait_until_idle(&sh)?;
    outcome
}

fn run_with<'a>(args: &Args, tool_with: impl Fn(Compiler) -> Tool<'a>) -> Result<ExitCode> {
    if !args.tool_args.is_empty() {
        return process::hand_over(tool_with(args.only[0]).confirmed()?.command().args(&args.tool_args));
    }

    let (summary, quick) = (Summary::default(), args.quick.then_some("--quick"));
    for &compiler in &args.only {
        let (tool, part) = (tool_with(compiler).confirmed()?, |name| format!("{} {name}", compiler.name()));
        if !args.filters.is_empty() {
            summary.record(&part("check"), || tool.check(args.filters.iter().map(String::as_str).chain(quick)));
            continue;
        }
        summary.record(&part("main job"), || tool.main_job(quick));
        // FXC takes longer over the checks than all the rest together.
        if !args.quick || matches!(compiler, Compiler::Dxc) {
            summary.record(&part("check"), || tool.check(["--quick"]));
        }
        if !args.quick {
            summary.record(&part("fast math"), || tool.check(["fast math"]));
        }
    }
    Ok(summary.finish())
}

/// ridgepoint.exe, with one compiler.
struct Tool<'a> {
    sh: &'a Shell,
    wine: &'a Wine,
    driver: &'a Driver,
    executable: &'a Path,
    compiler: Compiler,
}

impl<'a> Tool<'a> {
    fn command(&self) -> Cmd<'a> {
        (self.driver.select_for(self.wine.command(self.sh, self.executable)))
            .env("WGPU_BACKEND", "dx12")
            .env("WGPU_DX12_COMPILER", self.compiler.name())
            .env("WINE_D3D_CONFIG", "renderer=vulkan")
            .env("VKD3D_DEBUG", "err")
            .env("VKD3D_SHADER_DEBUG", "err")
    }

    /// Requires wgpu to say that it took this compiler, lest a run pass with the other.
    fn confirmed(self) -> Result<Self> {
        let wanted = match self.compiler {
            Compiler::Dxc => "Using dynamic DXC",
            Compiler::Fxc => "Using FXC",
        };
        let devices = self.command().arg("devices").env("RUST_LOG", "wgpu_hal::dx12::instance=debug");
        let output = devices.ignore_status().output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the tool finds no DX12 adapter with {}:\n{log}", self.compiler.name());
        ensure!(log.contains(wanted), "wgpu does not log \"{wanted}\":\n{log}");
        Ok(self)
    }

    fn main_job(&self, quick: Option<&str>) -> Result<String> {
        let file = cargo::output_folder("windows").join(format!("{}.json", self.compiler.name()));
        self.command().args(quick).arg("--save").arg(&file).run()?;
        let report: Value = serde_json::from_str(&self.sh.read_file(&file)?)?;
        let kernels = report["kernels"].as_array().context("the report has no kernels")?;
        let verified = kernels.iter().filter(|kernel| kernel["verified"] == true).count();
        ensure!(verified == MAIN_JOB_KERNELS, "{verified} kernels were verified, and not {MAIN_JOB_KERNELS}");
        Ok(format!("{verified} kernels verified"))
    }

    fn check<'t>(&self, options: impl IntoIterator<Item = &'t str>) -> Result<String> {
        let check = self.command().args(["check", "--families"]).args(options).env("NO_COLOR", "1");
        let output = Command::from(check).stderr(Stdio::inherit()).output()?;
        let report = String::from_utf8(output.stdout)?;
        print!("{report}");
        let totals = report.lines().next_back().unwrap_or("no report");
        ensure!(output.status.success(), "{totals}; {}", output.status);
        Ok(totals.to_owned())
    }
}
