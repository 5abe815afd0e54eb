//! The variants that won a search on this adapter, and when to search for more.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use crate::Result;
use crate::runtime::{AdapterInfo, Class, Gpu};
use crate::tune::cache::CacheFile;

/// Whether operations use tuned kernels. A [`Tuner`](crate::Tuner) or `ridgepoint tune` finds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tuning {
    /// Always use the built-in defaults, and read no file.
    Off,
    /// Use the winners that were saved, and else the defaults. Nothing is searched or written.
    #[default]
    Saved,
    /// Also search, for a few seconds, when a class of shapes is first met, and save the winner. In a browser,
    /// where nothing may block, it is the same as `Saved`.
    OnFirstUse,
}

/// Searches one class and keeps its winner. The catalogue provides it, since the runtime knows no operation.
pub type Search = fn(&Gpu, &Class) -> Result<()>;

#[derive(Clone, Debug, Default)]
pub(crate) struct TuningOptions {
    pub mode: Tuning,
    pub folder: Option<PathBuf>,
    pub search: Option<Search>,
}

pub(crate) struct Winners {
    options: TuningOptions,
    /// `None` where there is no folder to keep one in.
    file: Option<CacheFile>,
    /// Variants by class. `None` marks a class that is not to be searched again.
    by_class: RwLock<BTreeMap<String, Option<String>>>,
    revision: AtomicUsize,
}

impl Winners {
    pub fn load(adapter: &AdapterInfo, options: TuningOptions) -> Self {
        let file = CacheFile::new(options.folder.clone(), adapter);
        let saved = file.as_ref().filter(|_| options.mode != Tuning::Off).map(CacheFile::load).unwrap_or_default();
        let by_class = saved.into_iter().map(|(class, variant)| (class, Some(variant))).collect();
        Self { options, file, by_class: RwLock::new(by_class), revision: AtomicUsize::new(0) }
    }
}

impl Gpu {
    /// Which of `candidates` to take for `class` instead of the first, if any. Only a built-in variant that the
    /// planner found usable can come of this, whatever the cache says.
    pub(crate) fn preferred_variant(&self, class: &Class, candidates: &[&'static str]) -> Option<usize> {
        let (overrides, winners) = (self.overrides(), &self.context().winners);
        let position = |name: &str| candidates.iter().position(|&candidate| candidate == name);
        if let Some(forced) = overrides.forced(class) {
            return position(forced);
        }
        let search = winners.options.search.filter(|_| !overrides.is_dry() && candidates.len() > 1);
        let has_nothing = search.is_none() && winners.by_class.read().is_empty();
        if has_nothing || winners.options.mode == Tuning::Off || overrides.capabilities.is_some() {
            return None;
        }
        let key = class.to_string();
        if let Some(search) = search.filter(|_| !winners.by_class.read().contains_key(&key)) {
            winners.by_class.write().entry(key.clone()).or_default();
            if let Err(error) = self.outside_capture(|| search(self, class)) {
                log::warn!("tuning {class}: {error}");
            }
        }
        position(winners.by_class.read().get(&key)?.as_deref()?)
    }

    /// Uses `variant` for `class` from now on, and saves it if there is a folder for that.
    pub(crate) fn keep_winner(&self, class: &Class, variant: &str) -> Result<()> {
        let winners = &self.context().winners;
        let mut by_class = winners.by_class.write();
        by_class.insert(class.to_string(), Some(variant.to_owned()));
        winners.revision.fetch_add(1, Ordering::Release);
        drop(by_class);
        winners.file.as_ref().map_or(Ok(()), |file| file.save(class.to_string(), variant.to_owned()))
    }

    /// A number that changes whenever a winner does.
    pub(crate) fn tuning_revision(&self) -> usize {
        self.context().winners.revision.load(Ordering::Acquire)
    }

    /// The file that tuned kernels are saved in, whether or not it exists yet. A browser has none.
    pub fn tuning_file(&self) -> Option<&std::path::Path> {
        self.context().winners.file.as_ref().map(CacheFile::path)
    }
}
