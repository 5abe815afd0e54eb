//! Holding each trial's results to its twin's.

use std::collections::BTreeSet;
use std::process::ExitCode;

use rayon::prelude::*;
use simulator::Simulator;

use crate::Args;
use crate::trials::Trial;

pub fn run(trials: &[Trial], args: &Args) -> ExitCode {
    let fails = |trial: &&Trial| {
        let outcome = trial.case.verify(&Simulator::behind(&trial.gpu, args.options(trial.width)));
        outcome.inspect_err(|error| println!("FAILED  {trial}\n{error}\n")).is_err()
    };
    eprintln!("Simulating {} runs", trials.len());
    let failed = trials.par_iter().with_max_len(1).filter(fails).count();

    let variants: BTreeSet<_> = trials.iter().flat_map(|trial| &trial.variants).collect();
    let widths = Vec::from_iter(BTreeSet::from_iter(trials.iter().map(|trial| trial.width)));
    println!(
        "{} passed and {failed} failed, over {} variants at the widths {widths:?}",
        trials.len() - failed,
        variants.len()
    );
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
