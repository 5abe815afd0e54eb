//! `cargo xtask simulate`: the catalogue's cases in the simulator, under the plans of every kind of GPU.

mod cliffs;
mod counts;
mod effort;
mod scorecard;
mod trials;
mod verify;

use std::process::ExitCode;

use clap::Parser;
use comfy_table::{CellAlignment, Table, presets};
use ridgepoint::Gpu;
use simulator::{Liberties, Options};

type Error = Box<dyn std::error::Error + Send + Sync>;
type Result<T = ()> = std::result::Result<T, Error>;

/// Runs kernels on the host as each kind of GPU would, and holds their results to the f64 twins
#[derive(Parser)]
#[command(bin_name = "cargo xtask simulate")]
struct Args {
    /// A case such as linear:1x4096x4096:q4_k is taken instead of the catalogue. Any other text keeps the runs whose
    /// case or variant contains it.
    #[arg(value_name = "CASE|TEXT")]
    names: Vec<String>,

    /// Run each variant of each shader only once at each subgroup width
    #[arg(long)]
    quick: bool,

    /// Take only the kinds of GPU whose name contains this, such as nvidia
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    gpu: String,

    /// Take only this subgroup width
    #[arg(long, value_name = "LANES")]
    width: Option<u32>,

    /// Count each kernel's memory traffic, bank conflicts, barriers and active lanes, and verify nothing. Without a
    /// CASE it takes those that `bench` usually times.
    #[arg(long)]
    counts: bool,

    /// With --counts, the workgroups to run of each dispatch
    #[arg(long, value_name = "WORKGROUPS", default_value = "4", requires = "counts")]
    sample: std::num::NonZeroUsize,

    /// Verify nothing, and list the cases that cost three times as much as a neighbour: this many random cases of each
    /// operation, or of those that are named. `--seed` draws others.
    #[arg(long, value_name = "DRAWS", num_args = 0..=1, require_equals = true, default_missing_value = "5")]
    cliffs: Option<usize>,

    /// Print the simulator's part of `cargo xtask counts`
    #[arg(long, hide = true)]
    scorecard: bool,

    /// Decides the order in which workgroups and subgroups run
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Take every barrier out of the kernels, to show that the checks notice
    #[arg(long)]
    without_barriers: bool,

    #[command(flatten)]
    liberties: Liberties,
}

impl Args {
    fn options(&self, width: usize) -> Options {
        let Self { seed, without_barriers, liberties, .. } = *self;
        Options { seed, without_barriers, liberties, ..Options::new(width) }
    }
}

fn main() -> ExitCode {
    run(&Args::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(args: &Args) -> Result<ExitCode> {
    let gpu = Gpu::without_device()?;
    if args.scorecard {
        return scorecard::print(&gpu).map(|()| ExitCode::SUCCESS);
    }
    if let Some(draws) = args.cliffs {
        return cliffs::run(&gpu, args, draws);
    }
    let trials = trials::list(&gpu, args)?;
    if trials.is_empty() {
        return Err("no case, variant, kind of GPU and width fit these arguments together".into());
    }
    if args.counts { counts::print(&trials, args).map(|()| ExitCode::SUCCESS) } else { Ok(verify::run(&trials, args)) }
}

/// Whether `name` has `text` in it, in any case.
fn contains(name: &str, text: &str) -> bool {
    name.to_lowercase().contains(&text.trim().to_lowercase())
}

/// A table whose `headings` start with `>` where the column is of numbers.
fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows);
    let numbers = table.column_iter_mut().zip(headings).filter(|(_, heading)| heading.starts_with('>'));
    numbers.for_each(|(column, _)| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
