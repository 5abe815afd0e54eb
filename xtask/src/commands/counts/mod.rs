//! `cargo xtask counts`: the figures by which the GPU kernels are judged without a GPU.

mod hot_loops;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use rayon::prelude::*;
use xshell::Shell;

use super::simulate;
use crate::table::table;
use crate::vendors::{self, Chip, LAPTOP_CHIPS, Mix};
use crate::{Result, cargo};

/// The weights that an invocation of the one-row kernel takes in a turn of its loop: a span of four columns.
const WEIGHTS_A_TURN: [(&str, f64); 2] = [("Q4_0", 128.0), ("Q4_K", 256.0)];

#[derive(clap::Args)]
pub struct Args {
    /// Lay the hot loops of a model beside llama.cpp's instead, as the same compilers give them
    #[arg(long)]
    llama_cpp: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.llama_cpp {
        return hot_loops::print().map(|()| ExitCode::SUCCESS);
    }
    simulate::command(&Shell::new()?)?.arg("--scorecard").quiet().run()?;

    let tool = cargo::tool_for_tests()?;
    let mut rows = Vec::new();
    for (format, weights) in WEIGHTS_A_TURN {
        let mix = main_loop(&tool, "gfx1150", &format!("linear:1x4096x4096:{format}"))?;
        let figure = format!("One row, {format}: instructions a weight in the loop, on gfx1150");
        rows.push(vec![figure, format!("{:.1}", mix.all as f64 / weights)]);
    }
    let mix = main_loop(&tool, "navi21", "fast:512x4096x4096:q4_0")?;
    let figure = "512 rows, Q4_0, `Fast`: multiply-adds an instruction over the depth loop, on navi21";
    rows.push(vec![figure.to_owned(), format!("{:.2}", mix.products as f64 / mix.all as f64)]);

    let spills = LAPTOP_CHIPS.into_par_iter().map(|name| {
        let reports = vendors::compile(&tool, chip(name), &["--defaults"])?;
        let spilling = reports.iter().filter(|report| report.is_spilling()).count();
        Ok(vec![format!("Default kernels that spill on {name}"), format!("{spilling} of {}", reports.len())])
    });
    rows.extend(spills.collect::<Result<Vec<_>>>()?);
    println!("\n{}", table(&["Count, from the vendors' compilers", ">Value"], rows));
    Ok(ExitCode::SUCCESS)
}

/// That of the last default kernel of `case`.
fn main_loop(tool: &Path, chip_name: &str, case: &str) -> Result<Mix> {
    let main_loop =
        vendors::compile(tool, chip(chip_name), &["--defaults", case])?.pop().and_then(|report| report.main_loop);
    main_loop.filter(|mix| !mix.has_inner_loop).with_context(|| format!("{case} has no plain loop on {chip_name}"))
}

fn chip(name: &str) -> Chip {
    Chip::named(name).expect("it is in the list")
}
