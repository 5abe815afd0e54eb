//! What running other programs needs beyond xshell.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context;
use xshell::{Cmd, Shell, cmd};

use crate::Result;

/// Leaves the terminal to `command`, and returns its exit status as this program's.
pub fn hand_over(command: Cmd) -> Result<ExitCode> {
    let words = command.to_string();
    let status = Command::from(command).status().with_context(|| format!("could not start `{words}`"))?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map(ExitCode::from).with_context(|| format!("`{words}` failed: {status}"))
}

/// The first of `programs` that is on `PATH`.
pub fn find(programs: &[&str]) -> Option<PathBuf> {
    programs.iter().find_map(|program| which::which(program).ok())
}

pub fn is_root(sh: &Shell) -> bool {
    cmd!(sh, "id -u").read().is_ok_and(|id| id == "0")
}
