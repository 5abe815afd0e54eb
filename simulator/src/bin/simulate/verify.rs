//! Holding each trial's results to its twin's.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use simulator::Simulator;

use crate::Args;
use crate::trials::Trial;

pub fn run(trials: &[Trial], args: &Args) -> ExitCode {
    let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let Some(trial) = trials.get(next.fetch_add(1, Ordering::Relaxed)) {
            if let Err(error) = trial.case.verify(&Simulator::behind(&trial.gpu, args.options(trial.width))) {
                failed.fetch_add(1, Ordering::Relaxed);
                println!("FAILED  {trial}\n{error}\n");
            }
        }
    };
    eprintln!("Simulating {} runs", trials.len());
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });

    let variants: BTreeSet<_> = trials.iter().flat_map(|trial| &trial.variants).collect();
    let widths: BTreeSet<_> = trials.iter().map(|trial| trial.width).collect();
    let (failed, widths) = (failed.into_inner(), Vec::from_iter(widths));
    println!(
        "{} passed and {failed} failed, over {} variants at the widths {widths:?}",
        trials.len() - failed,
        variants.len()
    );
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
