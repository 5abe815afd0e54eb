//! The tuning cache on disk. docs/tuning.md describes the format.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text_file::{TextFile, Version};
use crate::{AdapterInfo, Error, Result};

const FORMAT: u64 = 1;

/// The hash of the shaders, and of the Rust files that give their variants' sizes.
const KERNELS: &str = env!("KERNELS_FINGERPRINT");

/// The hashes of earlier releases whose variants do the same work as this one's, so that their winners still hold.
/// Empty it when a change could make other variants win.
const INHERITED_KERNELS: &[&str] = &["ac3953c10e05eb60"];

#[derive(Deserialize, Serialize)]
struct Cache {
    format: u64,
    sections: Vec<Section>,
}

/// The winners for one adapter, driver and set of kernels. Others' sections are kept as they are, since two
/// programs with different versions of this crate may share the file.
#[derive(Deserialize, Serialize)]
struct Section {
    adapter: String,
    driver: String,
    kernels: String,
    winners: BTreeMap<String, String>,
}

pub struct CacheFile {
    path: PathBuf,
    adapter: String,
    driver: String,
}

impl CacheFile {
    /// The cache in `folder`, or else in the one that `RIDGEPOINT_CACHE` names, or else in the platform's.
    pub fn new(folder: Option<PathBuf>, adapter: &AdapterInfo) -> Option<Self> {
        let named = || std::env::var_os("RIDGEPOINT_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let path = folder.or_else(named).or_else(platform_folder)?.join("tuning.json");
        Some(Self { path, adapter: adapter.to_string(), driver: adapter.driver().to_owned() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// This adapter's variants by class. Whatever is wrong with the file only costs the tuning, so it is a warning.
    pub fn load(&self) -> BTreeMap<String, String> {
        let sections = self.read().unwrap_or_else(|error| {
            log::warn!("passing over the tuning cache: {error}");
            Vec::new()
        });
        let was_tuned = sections.iter().any(|section| section.adapter == self.adapter);
        let current = sections.into_iter().find(|section| self.is_current(section));
        if was_tuned && current.is_none() {
            let path = self.path.display();
            log::warn!("passing over {path}: it was tuned with another driver or other kernels; tune again");
        }
        current.map(|section| section.winners).unwrap_or_default()
    }

    /// Adds one winner to what the file holds now.
    pub fn save(&self, class: String, variant: String) -> Result<()> {
        let failed = |error| self.unsaved(error);
        let _only_writer = self.lock().map_err(failed)?;
        let mut sections = match self.read() {
            Ok(sections) => sections,
            Err(error) if self.is_from_a_newer_release() => return Err(error),
            Err(error) => {
                let aside = self.path.with_extension("damaged");
                log::warn!("{error}; moving it to {}", aside.display());
                fs::rename(&self.path, aside).map_err(failed)?;
                Vec::new()
            }
        };
        if let Some(section) = sections.iter_mut().find(|section| self.is_current(section)) {
            section.winners.insert(class, variant);
        } else {
            let (adapter, driver) = (self.adapter.clone(), self.driver.clone());
            sections.push(Section { adapter, driver, kernels: KERNELS.to_owned(), winners: [(class, variant)].into() });
        }
        self.replace(&Cache { format: FORMAT, sections }).map_err(failed)
    }

    /// Fails where `save` would, and changes no winner.
    pub fn check_writable(&self) -> Result<()> {
        let _only_writer = self.lock().map_err(|error| self.unsaved(error))?;
        if self.is_from_a_newer_release() {
            self.read()?;
        }
        let draft = self.path.with_extension("draft");
        File::create(&draft).and_then(|_| fs::remove_file(&draft)).map_err(|error| self.unsaved(error))
    }

    fn unsaved(&self, error: io::Error) -> Error {
        Error::file(self.path.display(), format!("could not be saved: {error}"))
    }

    fn is_current(&self, section: &Section) -> bool {
        let has_these_kernels = section.kernels == KERNELS || INHERITED_KERNELS.contains(&&*section.kernels);
        section.adapter == self.adapter && section.driver == self.driver && has_these_kernels
    }

    fn read(&self) -> Result<Vec<Section>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        Ok(TextFile::read(&self.path)?.versioned_json::<Cache>(FORMAT)?.sections)
    }

    fn is_from_a_newer_release(&self) -> bool {
        let version = TextFile::read(&self.path).and_then(|file| file.json::<Version>());
        version.is_ok_and(|version| version.format > Some(FORMAT))
    }

    /// Shuts other writers out until the file is dropped. The system lets go of it if this process dies.
    fn lock(&self) -> io::Result<File> {
        const PATIENCE: Duration = Duration::from_secs(10);
        const PAUSE: Duration = Duration::from_millis(5);
        if self.path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let lock = File::create(self.path.with_extension("lock"))?;
        for _ in 0..PATIENCE.as_millis() / PAUSE.as_millis() {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::other("another process keeps it locked"))
    }

    /// Writes beside the file and renames, so that a reader sees the old contents or the new, and never a part.
    fn replace(&self, cache: &Cache) -> io::Result<()> {
        let draft_path = self.path.with_extension("draft");
        let mut draft = File::create(&draft_path)?;
        draft.write_all(serde_json::to_string_pretty(cache)?.as_bytes())?;
        draft.sync_all()?;
        fs::rename(draft_path, &self.path)
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn platform_folder() -> Option<PathBuf> {
    use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
    Some(choose_native_strategy().ok()?.cache_dir().join("ridgepoint"))
}

#[cfg(target_arch = "wasm32")]
fn platform_folder() -> Option<PathBuf> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &Path, driver: &str) -> CacheFile {
        CacheFile { path: folder.join("nested/tuning.json"), adapter: "A GPU".into(), driver: driver.into() }
    }

    fn save(file: &CacheFile, class: &str) -> Result<()> {
        file.save(class.into(), "variant".into())
    }

    #[test]
    fn format_1_opens() {
        let folder = tempfile::tempdir().unwrap();
        let file = cache(folder.path(), "1.0");
        save(&file, "any").unwrap();
        for kernels in INHERITED_KERNELS.iter().chain([&KERNELS]) {
            fs::write(&file.path, include_str!("format-1.json").replace("0123456789abcdef", kernels)).unwrap();
            assert_eq!(file.load(), [("linear:1x4096x4096:q4_0".into(), "matmul-teams-1".into())].into());
        }
    }

    #[test]
    fn another_drivers_winners_are_passed_over_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (old, new) = (cache(folder.path(), "1.0"), cache(folder.path(), "2.0"));
        save(&old, "old").unwrap();
        assert!(new.load().is_empty());
        save(&new, "new").unwrap();
        assert_eq!([old, new].map(|file| file.load().into_keys().collect::<String>()), ["old", "new"]);
    }

    #[test]
    fn writers_at_once_lose_nothing_and_readers_see_no_part() {
        let folder = tempfile::tempdir().unwrap();
        let file = cache(folder.path(), "1.0");
        // Each opens the lock file for itself, so they contend just as processes do.
        std::thread::scope(|scope| {
            for writer in 0..4 {
                let file = &file;
                scope.spawn(move || {
                    for class in 0..10 {
                        save(file, &format!("{writer} {class}")).unwrap();
                        file.read().unwrap();
                    }
                });
            }
        });
        assert_eq!(file.load().len(), 40);
    }

    #[test]
    fn a_damaged_file_is_set_aside_and_a_newer_or_read_only_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = cache(folder.path(), "1.0");
        save(&file, "first").unwrap();

        fs::write(&file.path, r#"{"format": 1, "sec"#).unwrap();
        assert!(file.load().is_empty());
        save(&file, "second").unwrap();
        assert_eq!(file.load().len(), 1);
        assert_eq!(fs::read_to_string(file.path.with_extension("damaged")).unwrap(), r#"{"format": 1, "sec"#);

        fs::write(&file.path, r#"{"format": 2}"#).unwrap();
        assert!(save(&file, "third").unwrap_err().to_string().contains("newer"));
        let mut permissions = file.path.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&file.path, permissions).unwrap();
        assert!(save(&file, "fourth").unwrap_err().to_string().contains("read-only"));
        assert_eq!(fs::read_to_string(&file.path).unwrap(), r#"{"format": 2}"#);
    }
}
