//! An X display with no screen, without which Wine lists no adapter.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, ensure};

use crate::Result;

/// A server that runs until this is dropped.
pub struct Display {
    server: Child,
    /// The value for `DISPLAY`.
    pub name: String,
}

impl Display {
    pub fn start() -> Result<Self> {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut display = Self { server: xvfb.spawn().context("could not start Xvfb")?, name: String::new() };
        // It prints the number that it found free, once it is ready.
        let mut number = String::new();
        BufReader::new(display.server.stdout.take().expect("it is piped")).read_line(&mut number)?;
        ensure!(!number.is_empty(), "Xvfb ended before it opened a display");
        display.name = format!(":{}", number.trim());
        Ok(display)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // It can only fail if the server has ended already.
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
