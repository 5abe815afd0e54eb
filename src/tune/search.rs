//! Finding the fastest variant for one of a case's choices.

use web_time::Instant;

use crate::cases::{Copies, Effort, Trial, sample};
use crate::getters::with_getters;
use crate::runtime::Choice;
use crate::{Error, Gpu, Result};

/// A variant replaces the best so far only if it takes less than this share of its time, which noise seldom does.
const WINNING_SHARE: f64 = 0.97;

/// After a single run this many times as long as the best, a variant is not sampled further.
const HOPELESS_RATIO: f64 = 2.0;

/// Several times the largest cache of a laptop's GPU.
const COLD_BYTES: u64 = 256 << 20;

with_getters! {
    /// The result of a search for one class of shapes.
    #[derive(Clone, Debug)]
    Tuned {
        /// The class, named as the case that stands for it. Its sizes are rounded up to powers of two.
        class: String => &str, String::as_str;
        /// The fastest variant whose result was right.
        variant: &'static str => &str, std::ops::Deref::deref;
        /// Its time for the case.
        seconds: f64;
        /// The built-in default's time, unless it failed.
        default_seconds: Option<f64>;
        /// How many variants there were no time for.
        untried: usize;
        /// The variants that did not compile or gave a wrong result, and why.
        rejected: Vec<(&'static str, Error)> => impl ExactSizeIterator<Item = (&str, &Error)>, pairs;
    }
}

fn pairs<'a>(rejected: &'a [(&str, Error)]) -> impl ExactSizeIterator<Item = (&'a str, &'a Error)> {
    rejected.iter().map(|(variant, error)| (*variant, error))
}

/// Tries the candidates of `choice` in order, and starts no other after `deadline` once one has worked.
pub(super) async fn search(
    gpu: &Gpu,
    trial: &Trial,
    choice: &Choice,
    deadline: Option<Instant>,
    starting: &mut (impl FnMut(&'static str) + ?Sized),
) -> Result<Tuned> {
    let forcing = |variant| gpu.with_overrides(|overrides| overrides.variant = Some(variant));
    let verified = trial.stand_in.as_ref().unwrap_or(&trial.case).prepare(gpu)?;
    let timed = if trial.stand_in.is_some() { trial.case.prepare_for_timing(gpu)? } else { verified.clone() };
    let working_set_bytes = if trial.cold { COLD_BYTES } else { 0 };
    let mut copies = Copies::new(gpu, timed, trial.case.trace(gpu)?.cost, working_set_bytes)?;
    let (mut best, mut default_seconds) = (None, None);
    let (mut untried, mut rejected) = (0, Vec::new());

    for &variant in &choice.candidates {
        if best.is_some() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            untried += 1;
            continue;
        }
        starting(variant);
        let challenger = forcing(variant);
        match verified.verify(&challenger).await {
            Ok(()) => {}
            Err(error @ Error::DeviceLost { .. }) => return Err(error),
            Err(error) => {
                rejected.push((variant, error));
                continue;
            }
        }
        let Some((leader, leader_seconds)) = best else {
            // The first to run also brings the device's clock up.
            let seconds = time(&mut copies, &challenger, Effort { warm_up_seconds: 0.3, ..Effort::RANK }).await?;
            default_seconds = rejected.is_empty().then_some(seconds);
            best = Some((variant, seconds));
            continue;
        };
        challenger.precompile(|| copies.run_next(&challenger))?;
        if challenger.time_async(|| copies.run_next(&challenger)).await?.seconds()
            > HOPELESS_RATIO * leader_seconds + 1e-3
        {
            continue;
        }
        // Speeds drift, so a challenger must also beat the leader as it runs now.
        let seconds = time(&mut copies, &challenger, Effort::RANK).await?;
        if seconds < WINNING_SHARE * leader_seconds
            && seconds < WINNING_SHARE * time(&mut copies, &forcing(leader), Effort::RANK).await?
        {
            best = Some((variant, seconds));
        }
    }
    match best {
        Some((variant, seconds)) => {
            Ok(Tuned { class: choice.class.to_string(), variant, seconds, default_seconds, untried, rejected })
        }
        None => Err(rejected.swap_remove(0).1),
    }
}

async fn time(copies: &mut Copies<'_>, gpu: &Gpu, effort: Effort) -> Result<f64> {
    Ok(sample(gpu, effort, || copies.run_next(gpu)).await?.seconds)
}
