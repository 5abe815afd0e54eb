//! Compiling in Chromium, whose WGSL compiler rejects barriers in non-uniform control flow. naga lets them through.

use anyhow::ensure;
use xshell::Shell;

use super::Source;
use crate::{Result, cargo, chromium};

const PAGE: &str = include_str!("chromium.html");

pub fn compile(sources: &[Source]) -> Result<String> {
    // Chromium's software adapter has no f16, and the other extensions and 64-bit integers are wgpu's own.
    let needs_extension =
        |source: &Source| source.text.lines().any(|line| line.starts_with("enable ") || line.contains("u64>"));
    let sources: Vec<_> = sources.iter().filter(|source| !needs_extension(source)).collect();
    let (sh, folder) = (Shell::new()?, cargo::output_folder("chromium"));
    sh.remove_path(&folder)?;
    let page = folder.join("page.html");
    let scripts = sources.iter().map(|source| format!("<script type=\"wgsl\">{}</script>\n", source.text));
    sh.write_file(&page, PAGE.replace("<!-- kernels -->", &scripts.collect::<String>()))?;

    let verdicts = chromium::open(page.as_os_str(), &folder.join("profile"), sources.len())?;
    let faults: Vec<_> = sources.iter().zip(&verdicts).filter(|(_, verdict)| *verdict != "ok").collect();
    faults.iter().for_each(|(source, verdict)| source.report(verdict));
    ensure!(faults.is_empty(), "{} of {} kernels do not compile", faults.len(), sources.len());
    Ok(format!("{} kernels compile", sources.len()))
}
