//! `cargo xtask browser`: builds examples/browser, and drives it in headless Chromium or serves it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{io, thread};

use tiny_http::{Header, Request, Response, Server};
use xshell::Shell;

use super::cross;
use crate::{Result, cargo, chromium};

/// Each file of the site, with its media type.
const FILES: [(&str, &str); 4] = [
    ("index.html", "text/html"),
    ("test.html", "text/html"),
    ("ridgepoint_browser.js", "text/javascript"),
    ("ridgepoint_browser_bg.wasm", "application/wasm"),
];

/// How many steps test.html reports on.
const STEPS: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Serve a release build until Ctrl-C, and run no test
    #[arg(long)]
    serve: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let site = build(args.serve)?;
    let server = Server::http("127.0.0.1:0").map_err(anyhow::Error::from_boxed)?;
    let address = format!("http://{}", server.server_addr());
    if args.serve {
        println!("Serving {} at {address}/index.html until Ctrl-C", site.display());
        serve(&server, &site);
        return Ok(ExitCode::SUCCESS);
    }
    let profile = cargo::output_folder("browser-profile");
    Shell::new()?.remove_path(&profile)?;
    thread::spawn(move || serve(&server, &site));
    let verdicts = chromium::open(format!("{address}/test.html").as_ref(), &profile, STEPS)?;
    verdicts.iter().for_each(|verdict| println!("{verdict}"));
    Ok(if verdicts.iter().all(|verdict| verdict.starts_with("ok ")) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Builds the site, and returns its folder.
fn build(release: bool) -> Result<PathBuf> {
    let (sh, site) = (Shell::new()?, cargo::output_folder("browser"));
    let build = cross::cargo_for(&sh, "wasm32-unknown-unknown", "build")?.args(["--package", "ridgepoint-browser"]);
    let wasm = cargo::artifact(build.args(release.then_some("--release")), "cdylib", "ridgepoint_browser")?;

    sh.change_dir(cargo::root().join("xtask/bindgen"));
    let bindgen = cargo::elsewhere(&sh, "run").args(["--locked", "--target-dir"]).arg(cargo::output_folder("bindgen"));
    bindgen.arg(wasm).arg(&site).run()?;
    for (page, _) in FILES.iter().filter(|file| file.1 == "text/html") {
        sh.copy_file(cargo::root().join("examples/browser").join(page), &site)?;
    }
    Ok(site)
}

fn serve(server: &Server, site: &Path) {
    for request in server.incoming_requests() {
        answer(request, site).unwrap_or_else(|error| eprintln!("A request went unanswered: {error}"));
    }
}

fn answer(request: Request, site: &Path) -> io::Result<()> {
    let Some((name, media_type)) = FILES.iter().find(|file| request.url().strip_prefix('/') == Some(file.0)) else {
        return request.respond(Response::from_string("Try /index.html").with_status_code(404));
    };
    let header = Header::from_bytes("Content-Type", *media_type).expect("the media types are ASCII");
    request.respond(Response::from_file(File::open(site.join(name))?).with_header(header))
}
