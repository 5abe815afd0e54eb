//! The archive, which is written anew after each step so that a run that is killed leaves one too.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fmt, fs, io, iter};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::privacy::Redactor;
use super::summary::Summary;
use crate::files;

const NAME: &str = "ridgepoint-results";

type Tar = tar::Builder<GzEncoder<Vec<u8>>>;

pub struct Archive<'a> {
    path: PathBuf,
    /// The folder that the steps write to.
    work: &'a Path,
    redactor: Redactor,
}

impl<'a> Archive<'a> {
    /// An archive at `path`, or else under a name that no earlier one has.
    pub fn new(path: Option<PathBuf>, work: &'a Path) -> Self {
        let names = iter::once(format!("{NAME}.tar.gz")).chain((2..).map(|number| format!("{NAME}-{number}.tar.gz")));
        let path =
            path.or_else(|| names.map(PathBuf::from).find(|name| !name.exists())).expect("numbers do not run out");
        Self { path: std::path::absolute(&path).unwrap_or(path), work, redactor: Redactor::for_this_user(work) }
    }

    /// Replaces the archive, in one go, with `summary` and all that the steps have written.
    pub fn save(&self, summary: &Summary) -> io::Result<()> {
        let mut tar = Tar::new(GzEncoder::new(Vec::new(), Compression::default()));
        self.add_text(&mut tar, "summary.txt", &format!("{}\n", anstream::adapter::strip_str(&summary.text())))?;
        self.add_text(&mut tar, "summary.json", &format!("{:#}\n", summary.json()))?;
        self.add_folder(&mut tar, "")?;
        files::replace(&self.path, &tar.into_inner()?.finish()?)
    }

    /// Adds the files under `prefix` in the work folder, but for empty ones.
    fn add_folder(&self, tar: &mut Tar, prefix: &str) -> io::Result<()> {
        for entry in fs::read_dir(self.work.join(prefix))? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                self.add_folder(tar, &format!("{name}/"))?;
            } else if let bytes @ [_, ..] = &fs::read(entry.path())?[..] {
                self.add_text(tar, &name, &String::from_utf8_lossy(bytes))?;
            }
        }
        Ok(())
    }

    fn add_text(&self, tar: &mut Tar, name: &str, text: &str) -> io::Result<()> {
        let text = self.redactor.redact(text);
        // A header that is made from the file would name its owner.
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        tar.append_data(&mut header, format!("{NAME}/{name}"), text.as_bytes())
    }
}

impl fmt::Display for Archive<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}
