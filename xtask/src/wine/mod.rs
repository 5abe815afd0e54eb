//! Wine, with Microsoft's two shader compilers and a Direct3D 12 that runs on Vulkan.

mod display;
mod setup;

use std::path::{Path, PathBuf};

use xshell::{Cmd, Shell, cmd};

pub use self::display::Display;
use crate::{Result, cargo};

/// Wine's own libraries, within its root.
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// What compiles HLSL for wgpu's DX12 back end.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Compiler {
    /// The one that the release ships. It has subgroups and f16.
    Dxc,
    /// The one that comes with Windows, and that wgpu falls back to.
    Fxc,
}

impl Compiler {
    /// Its name on command lines, and in `WGPU_DX12_COMPILER`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dxc => "dxc",
            Self::Fxc => "fxc",
        }
    }
}

/// An installation in the cache.
pub struct Wine {
    root: PathBuf,
}

impl Wine {
    /// Runs the Windows program `program`.
    pub fn command<'a>(&self, sh: &'a Shell, program: impl AsRef<Path>) -> Cmd<'a> {
        self.own_program(sh, "wine64").arg(program.as_ref())
    }

    /// Wine's server outlives its last program by a few seconds, and keeps the display that it started with.
    pub fn wait_until_idle(&self, sh: &Shell) -> Result {
        Ok(self.own_program(sh, "wineserver64").arg("--wait").run()?)
    }

    fn own_program<'a>(&self, sh: &'a Shell, name: &str) -> Cmd<'a> {
        let programs = self.root.join("usr/lib/wine");
        sh.cmd(programs.join(name))
            .env("WINEPREFIX", self.prefix())
            .env("WINELOADER", programs.join("wine64"))
            .env("WINESERVER", programs.join("wineserver64"))
            // Wine has a d3dcompiler_47.dll of its own, which is not FXC. The rest would offer to install things.
            .env("WINEDLLOVERRIDES", "d3dcompiler_47=native;mscoree,mshtml,winemenubuilder.exe=")
            .env("WINEDEBUG", "-all")
            .env("LC_ALL", "C.UTF-8")
            .quiet()
    }

    /// The folder that holds drive C and the registry.
    fn prefix(&self) -> PathBuf {
        self.root.join("prefix")
    }
}

/// Compiles `source`, a C file under xtask/src, with `compiler`.
pub fn compile_c<'a>(sh: &'a Shell, compiler: &str, source: &str, output: &Path) -> Cmd<'a> {
    let source = cargo::root().join("xtask/src").join(source);
    cmd!(sh, "{compiler} -Wall -Wextra -Werror -O1 {source} -o {output}").quiet()
}

/// The C compiler and linker for Windows.
pub const MINGW: &str = "x86_64-w64-mingw32-gcc";
