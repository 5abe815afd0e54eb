//! The variants that won a search on this adapter.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::cache_file::CacheFile;
use crate::runtime::{AdapterInfo, Class};
use crate::{Error, Result};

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

#[derive(Clone, Debug, Default)]
pub(crate) struct TuningOptions {
    pub mode: Tuning,
    pub folder: Option<PathBuf>,
}

pub(crate) struct Winners {
    mode: Tuning,
    /// `None` where there is no folder to keep one in.
    file: Option<CacheFile>,
    /// `None` marks a class that is not to be searched again.
    by_class: RwLock<HashMap<Class, Option<String>>>,
    revision: AtomicUsize,
}

impl Winners {
    pub fn load(adapter: &AdapterInfo, TuningOptions { mode, folder }: TuningOptions) -> Self {
        let file = CacheFile::new(folder, adapter);
        let saved = file.as_ref().filter(|_| mode != Tuning::Off).map(CacheFile::load).unwrap_or_default();
        let by_class = saved.into_iter().filter_map(|(class, variant)| Some((Class::parse(&class)?, Some(variant))));
        Self { mode, file, by_class: RwLock::new(by_class.collect()), revision: AtomicUsize::new(0) }
    }

    /// Which of `candidates` has won for `class`, or else for the nearest class that was tuned. So whatever the cache
    /// says, only a built-in variant that the planner found usable can come of it.
    pub fn position(&self, class: &Class, candidates: &[&str]) -> Option<usize> {
        let by_class = self.by_class.read();
        let tuned = by_class.iter().filter(|_| self.mode != Tuning::Off);
        let near = tuned.filter_map(|(other, winner)| Some((class.distance_to(other)?, winner.as_deref()?)));
        let (_, winner) = near.min()?;
        candidates.iter().position(|&candidate| candidate == winner)
    }

    /// Whether `class` is yet to be searched. It says so only once.
    pub fn meet(&self, class: &Class) -> bool {
        let mut by_class = self.by_class.write();
        !by_class.contains_key(class) && by_class.insert(class.clone(), None).is_none()
    }

    /// Uses `variant` for `class` from now on, and saves it if there is a folder for that.
    pub fn keep(&self, class: &Class, variant: &str) -> Result<()> {
        let mut by_class = self.by_class.write();
        by_class.insert(class.clone(), Some(variant.to_owned()));
        self.revision.fetch_add(1, Ordering::Release);
        drop(by_class);
        self.file.as_ref().map_or(Ok(()), |file| file.save(class.to_string(), variant.to_owned()))
    }

    /// A number that changes whenever a winner does.
    pub fn revision(&self) -> usize {
        self.revision.load(Ordering::Acquire)
    }

    pub fn check_writable(&self) -> Result<()> {
        let nowhere = || Error::file("the tuning cache", "there is no folder for it; RIDGEPOINT_CACHE names one");
        self.file.as_ref().ok_or_else(nowhere)?.check_writable()
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_ref().map(CacheFile::path)
    }
}
