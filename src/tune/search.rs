//! Finding the fastest variant for one of a case's choices.

use web_time::Instant;

use crate::cases::{Effort, Prepared, sample};
use crate::getters::with_getters;
use crate::runtime::Choice;
use crate::{Error, Gpu, Result};

/// A variant replaces the best so far only if it takes less than this share of its time, which noise seldom does.
const WINNING_SHARE: f64 = 0.97;

/// After a single run this many times as long as the best, a variant is not sampled further.
const HOPELESS_RATIO: f64 = 2.0;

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
    case: &Prepared<'_>,
    choice: &Choice,
    deadline: Option<Instant>,
    starting: &mut (impl FnMut(&'static str) + ?Sized),
) -> Result<Tuned> {
    let forcing = |variant| gpu.with_overrides(|overrides| overrides.variant = Some(variant));
    let time =
        async |gpu: &Gpu, effort| sample(gpu, effort, || case.run(gpu).map(drop)).await.map(|samples| samples.seconds);
    let (mut best, mut default_seconds) = (None, None);
    let (mut untried, mut rejected) = (0, Vec::new());

    for &variant in &choice.candidates {
        if best.is_some() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            untried += 1;
            continue;
        }
        starting(variant);
        let trial = forcing(variant);
        match case.verify(&trial).await {
            Ok(()) => {}
            Err(error @ Error::DeviceLost { .. }) => return Err(error),
            Err(error) => {
                rejected.push((variant, error));
                continue;
            }
        }
        let Some((leader, leader_seconds)) = best else {
            // The first to run also brings the device's clock up.
            let seconds = time(&trial, Effort { warm_up_seconds: 0.3, ..Effort::RANK }).await?;
            default_seconds = rejected.is_empty().then_some(seconds);
            best = Some((variant, seconds));
            continue;
        };
        if trial.time_async(|| case.run(&trial).map(drop)).await?.seconds() > HOPELESS_RATIO * leader_seconds + 1e-3 {
            continue;
        }
        // Speeds drift, so a challenger must also beat the leader as it runs now.
        let seconds = time(&trial, Effort::RANK).await?;
        if seconds < WINNING_SHARE * leader_seconds
            && seconds < WINNING_SHARE * time(&forcing(leader), Effort::RANK).await?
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
