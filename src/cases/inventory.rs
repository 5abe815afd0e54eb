//! Every kernel that the catalogue's plans can choose for one kind of adapter.

use std::collections::HashMap;

use super::{Case, Run, catalogue, runs};
use crate::runtime::Dispatch;
use crate::{Error, Gpu, Result};

/// A kernel, and how it comes to be used.
pub struct Entry {
    /// One dispatch of it.
    pub dispatch: Dispatch<()>,
    /// The case and variants behind that dispatch.
    pub origin: String,
    /// Whether some case gets it without tuning.
    pub is_default: bool,
    /// Whether some case that `bench` usually times, or one that was named, can get it.
    pub is_usual: bool,
}

/// The kernels of every run that `gpu` plans for the cases `names`, each once. Without names those are the usual and the
/// check cases. `inspect` sees each run, and nothing runs.
pub fn inventory(gpu: &Gpu, names: &[String], mut inspect: impl FnMut(&Case, &Run)) -> Result<Vec<Entry>> {
    let (names, checks) = if names.is_empty() {
        (catalogue::usual().collect(), catalogue::checks())
    } else {
        (names.to_vec(), Vec::new())
    };
    let usual = names.iter().map(|name| catalogue::parse(name)).collect::<Result<Vec<_>>>()?;
    let usual_count = usual.len();

    let (mut entries, mut places) = (Vec::<Entry>::new(), HashMap::new());
    for (number, case) in usual.into_iter().chain(checks).enumerate() {
        let is_usual = number < usual_count;
        let runs = match runs(gpu, &case) {
            // A benchmark's tensors need not fit a browser's buffers. Every check must.
            Err(Error::LimitExceeded { limit, .. }) if is_usual && limit.contains("max_buffer_size") => continue,
            Err(error) => {
                return Err(Error::Device { action: format!("planning {}", case.name), reason: error.to_string() });
            }
            Ok(runs) => runs,
        };
        for run in runs {
            inspect(&case, &run);
            for dispatch in &run.trace.dispatches {
                let place = *places.entry(dispatch.kernel.clone()).or_insert_with(|| {
                    let origin = [&[case.name.as_str()], &run.trace.chosen()[..]].concat().join(" ");
                    entries.push(Entry { dispatch: dispatch.clone(), origin, is_default: false, is_usual });
                    entries.len() - 1
                });
                entries[place].is_default |= run.variant.is_none();
            }
        }
    }
    Ok(entries)
}
