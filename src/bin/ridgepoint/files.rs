//! The files that options ask for: checked before any work, and written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::failure::{Failure, Outcome};

/// An option such as `--html`, and the file that it names if it was given.
pub type Destination<'a> = (&'static str, Option<&'a Path>);

/// Refuses a destination that cannot be written, or that is one of `inputs` or another destination.
pub fn check<'a>(destinations: &[Destination], inputs: impl IntoIterator<Item = &'a Path>) -> Outcome {
    let mut taken: Vec<_> = inputs.into_iter().map(|path| (format!("the input {}", path.display()), path)).collect();
    // Only the file system can say whether two spellings are one file, so those that are missing exist meanwhile.
    let mut stand_ins = Vec::new();
    for &(option, path) in destinations {
        let Some(path) = path.filter(|path| !is_stream(path)) else { continue };
        let refuse = |why: String| Failure::Usage(format!("{option} {}: {why}", path.display()));
        let is_same = |other: &Path| other.is_file() && same_file::is_same_file(path, other).unwrap_or(false);
        if let Some((other, _)) = taken.iter().find(|(_, other)| is_same(other)) {
            return Err(refuse(format!("it is the same file as {other}, which would be overwritten")));
        }
        stand_ins.push(try_writing(path).map_err(|error| refuse(format!("it cannot be written: {error}")))?);
        taken.push((format!("{option} {}", path.display()), path));
    }
    Ok(())
}

/// Writes a file that an option asked for, and says so on standard error.
pub fn write(path: &Path, contents: &str) -> Outcome {
    replace(path, contents.as_bytes())
        .map_err(|error| Failure::Failed(format!("could not write {}: {error}", path.display())))?;
    let _ = writeln!(io::stderr(), "Wrote {}", path.display());
    Ok(())
}

/// Writes beside the file and renames, so that a failure leaves the old one.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return fs::write(path, contents);
    }
    let target = behind_links(path);
    let mut draft = draft_beside(&target)?;
    if let Ok(old) = target.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file_mut().write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|failed| failed.error)
}

/// Does all that writing `path` takes, and changes nothing. A missing file exists until the result is dropped.
fn try_writing(path: &Path) -> io::Result<Option<TempPath>> {
    let target = behind_links(path);
    if target.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    if !folder_of(&target).is_dir() {
        return Err(io::Error::other(format!("there is no folder {}", folder_of(&target).display())));
    }
    let is_new = !target.exists();
    File::options().append(true).create(true).open(&target)?;
    let stand_in = is_new.then(|| TempPath::try_from_path(&target)).transpose()?;
    draft_beside(&target).map(|_| stand_in)
}

/// A pipe or a device such as /dev/stdout, which can only be written as it is.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Where symbolic links lead, even if nothing is there yet. Renaming onto a link would replace the link.
fn behind_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// It has the permissions of any new file, where a temporary one's are only its owner's.
fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".ridgepoint-").make_in(folder_of(target), |draft| File::create_new(draft))
}
