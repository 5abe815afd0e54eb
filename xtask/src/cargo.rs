//! Building this workspace.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Deserializer, Value};
use xshell::{Cmd, Shell};

use crate::Result;

/// `cargo SUBCOMMAND` on this workspace.
pub fn command<'a>(sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
    with(sh, &program(), subcommand)
}

/// Like [`command`], with the cargo of another toolchain.
pub fn with<'a>(sh: &'a Shell, cargo: &Path, subcommand: &str) -> Cmd<'a> {
    apart_from_xtask(sh.cmd(cargo)).arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"))
}

/// `cargo SUBCOMMAND` in the shell's folder, which is no part of this workspace.
pub fn elsewhere<'a>(sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
    apart_from_xtask(sh.cmd(program())).arg(subcommand)
}

fn program() -> PathBuf {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).into()
}

/// Drops the variables that describe xtask. A build script that watches one would run again whenever cargo is called
/// directly.
fn apart_from_xtask(cargo: Cmd) -> Cmd {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let xtasks = names.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"));
    xtasks.fold(cargo, Cmd::env_remove)
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// The absolute path of a folder for what xtask makes, within the target folder.
pub fn output_folder(name: &str) -> PathBuf {
    let chosen = env::var_os("CARGO_TARGET_DIR").and_then(|folder| std::path::absolute(folder).ok());
    chosen.unwrap_or_else(|| root().join("target")).join(name)
}

/// Builds the tool as the tests do. Alone it would get other features of its dependencies, and a second wgpu.
pub fn tool_for_tests() -> Result<PathBuf> {
    executable("ridgepoint", &["--test", "tool"])
}

/// Builds the binary `name`, and returns its path.
pub fn executable(name: &str, options: &[&str]) -> Result<PathBuf> {
    artifact(command(&Shell::new()?, "build").args(["--bin", name]).args(options), "bin", name)
}

/// Runs `build`, and returns the file of its target `name`, whose `kind` is such as "bin" or "cdylib".
pub fn artifact(build: Cmd, kind: &str, name: &str) -> Result<PathBuf> {
    let output = build.arg("--message-format=json-render-diagnostics").read()?;
    let messages: Vec<Value> = Deserializer::from_str(&output).into_iter().collect::<serde_json::Result<_>>()?;
    let is_wanted = |message: &&Value| message["target"]["name"] == name && message["target"]["kind"][0] == kind;
    let file = messages.iter().filter(is_wanted).find_map(|message| message["filenames"][0].as_str());
    file.map(PathBuf::from).with_context(|| format!("cargo built no {name}"))
}
