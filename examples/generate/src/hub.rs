//! Downloading a model's files into Hugging Face's cache.

use std::path::PathBuf;
use std::{fs, io};

use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;

use crate::Result;

/// The path of one file of `model`, which is downloaded unless the cache has it.
pub fn fetch(model: &str, name: &str) -> Result<PathBuf> {
    let files = ApiBuilder::from_env().with_progress(true).build()?.model(model.to_owned());
    match files.get(name) {
        // hf-hub reads a file's version from the answer to a range request, where some mirrors leave it out.
        Err(ApiError::MissingHeader(_)) => download_whole(&files.url(name), model, name),
        outcome => Ok(outcome?),
    }
}

/// Downloads `url` with no range request, to where hf-hub will find it next time.
fn download_whole(url: &str, model: &str, name: &str) -> Result<PathBuf> {
    let client = || ureq::builder().try_proxy_from_env(true);
    let head = client().redirects(0).build().head(url).call()?;
    let commit = (head.header("x-repo-commit"))
        .filter(|commit| !commit.is_empty() && commit.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .ok_or("the server did not say which commit the file is from")?;
    let response = client().build().get(url).call()?;
    let bytes = response.header("content-length").and_then(|length| length.parse().ok());
    let progress = (bytes.map_or_else(ProgressBar::no_length, ProgressBar::new))
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?)
        .with_message(name.to_owned());

    let (cache, repo) = (Cache::from_env(), Repo::model(model.to_owned()));
    let folder = cache.path().join(repo.folder_name()).join("snapshots").join(commit);
    fs::create_dir_all(&folder)?;
    // The file gets its name only once it is whole.
    let mut partial = NamedTempFile::new_in(&folder)?;
    io::copy(&mut progress.wrap_read(response.into_reader()), &mut partial)?;
    partial.persist(folder.join(name))?;
    progress.finish();
    cache.repo(repo).create_ref(commit)?;
    Ok(folder.join(name))
}
