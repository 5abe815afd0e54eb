//! Opening a page in headless Chromium, on its software adapter for WebGPU.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use xshell::Shell;

use crate::{Result, install, process};

/// What starts each of the page's lines in Chromium's log.
const MARK: &str = "\"ridgepoint: ";

/// How long the page may stay silent.
const PATIENCE: Duration = Duration::from_secs(120);

const OPTIONS: [&str; 11] = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-logging=stderr",
    // The page is on this machine, and nothing else is to be fetched.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--no-first-run",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
];

/// Opens `page` with the `profile` folder, and returns the `count` lines that it logs after "ready".
pub fn open(page: &OsStr, profile: &Path, count: usize) -> Result<Vec<String>> {
    // Chrome comes first, since Ubuntu 24.04 lets it set up its sandbox, and does not let an unpackaged Chromium.
    let find = || process::find(&["google-chrome", "chromium", "chromium-browser"]);
    if find().is_none() {
        install::debian(&["chromium", "libvulkan1"])?;
    }
    let mut command = Command::new(find().context("chromium is not on PATH")?);
    command.args(OPTIONS).args(process::is_root(&Shell::new()?).then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", profile.display())).arg(page);
    let mut browser = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;

    let log = BufReader::new(browser.stderr.take().context("no standard error")?);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let verdict = |line: String| Some(line.split_once(MARK)?.1.rsplit_once("\", source: ")?.0.to_owned());
        log.lines().map_while(std::io::Result::ok).filter_map(verdict).try_for_each(|verdict| sender.send(verdict))
    });
    let next = || receiver.recv_timeout(PATIENCE).context("Chromium did not answer");
    let verdicts = next().and_then(|greeting| {
        ensure!(greeting == "ready", greeting);
        (0..count).map(|_| next()).collect()
    });
    browser.kill()?;
    browser.wait()?;
    verdicts
}
