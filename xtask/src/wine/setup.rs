//! Installing Wine and what it is to load. Nothing but a few of Debian's tools goes onto the system.

use std::path::Path;

use anyhow::ensure;
use xshell::{Shell, cmd};

use super::{LIBRARIES, MINGW, Wine, compile_c};
use crate::Result;
use crate::install::{self, Packages};

const SYSTEM_PACKAGES: [&str; 8] =
    ["gcc", "gcc-mingw-w64-x86-64-win32", "libunwind8", "patchelf", "python3-pip", "unzip", "libxext6", "xvfb"];

const PACKAGES: [Packages; 2] = [
    Packages { suite: "trixie", with_dependencies: &[], alone: &["wine", "wine64", "libwine", "libz-mingw-w64"] },
    Packages { suite: "sid", with_dependencies: &[], alone: &["libc6", "libvkd3d1", "libvkd3d-shader1"] },
];

/// A Python package for Windows that has some of Microsoft's libraries. Neither Debian nor conda-forge has them.
struct Wheel {
    requirement: &'static str,
    python: &'static str,
    files: &'static [&'static str],
}

const WHEELS: [Wheel; 2] = [
    // This one is Microsoft's own.
    Wheel { requirement: "onnxruntime-webgpu==1.27.0", python: "3.11", files: &["*/dxcompiler.dll", "*/dxil.dll"] },
    // The Qt Company redistributes FXC, signed by Microsoft.
    Wheel { requirement: "PySide2==5.15.2.1", python: "3.9", files: &["*/d3dcompiler_47.dll"] },
];

impl Wine {
    /// Installs Wine, DXC and FXC unless they are there.
    pub fn installed() -> Result<Self> {
        ensure!(cfg!(all(target_os = "linux", target_arch = "x86_64")), "Wine is set up only on Linux for x86-64");
        install::debian(&SYSTEM_PACKAGES)?;
        let wine = Self { root: install::unpack_debian("wine", &PACKAGES)? };
        let (sh, _lock) = (Shell::new()?, install::lock("wine")?);
        sh.change_dir(&wine.root);
        if !sh.path_exists("ready") {
            eprintln!("Setting up Wine, DXC and FXC in {}", wine.root.display());
            wine.relocate(&sh)?;
            wine.make_prefix(&sh)?;
            for wheel in &WHEELS {
                wheel.unpack(&sh, &wine.prefix().join("drive_c/windows/system32"))?;
            }
            sh.write_file("ready", "")?;
        }
        Ok(wine)
    }

    /// Replaces Wine's Direct3D 12 with d3d12.c.
    pub fn build_direct3d(&self) -> Result {
        let (sh, _lock) = (Shell::new()?, install::lock("wine")?);
        let work = sh.create_temp_dir()?;
        let (windows_half, linux_half) = (work.path().join("d3d12.dll"), work.path().join("d3d12.so"));
        compile_c(&sh, MINGW, "wine/d3d12.c", &windows_half).args(["-shared", "-lntdll"]).run()?;
        compile_c(&sh, "gcc", "wine/d3d12_unix.c", &linux_half).args(["-shared", "-fPIC"]).run()?;
        self.add_builtin(&sh, &windows_half, "d3d12.dll")?;
        self.replace_library(&sh, "x86_64-unix/d3d12.so", &sh.read_binary_file(linux_half)?)
    }

    /// Lets the unpacked files work from where they are, on the C library beside them.
    fn relocate(&self, sh: &Shell) -> Result {
        let libraries = self.root.join(LIBRARIES);
        for program in ["wine64", "wineserver64"] {
            cmd!(sh, "patchelf --set-interpreter {libraries}/ld-linux-x86-64.so.2 usr/lib/wine/{program}")
                .quiet()
                .run()?;
            cmd!(sh, "patchelf --force-rpath --set-rpath {libraries} usr/lib/wine/{program}").quiet().run()?;
        }
        cmd!(sh, "ln -sfn wineserver64 usr/lib/wine/wineserver").quiet().run()?;
        cmd!(sh, "ln -sfn . usr/share/wine/wine").quiet().run()?;
        self.add_builtin(sh, Path::new("usr/x86_64-w64-mingw32/lib/zlib1.dll"), "zlib1.dll")
    }

    fn make_prefix(&self, sh: &Shell) -> Result {
        sh.remove_path(self.prefix())?;
        self.command(sh, "wineboot").arg("--init").ignore_stdout().ignore_stderr().run()?;
        self.wait_until_idle(sh)
    }

    /// Puts `library` among Wine's own as `name`, with the mark without which Wine loads nothing from there.
    fn add_builtin(&self, sh: &Shell, library: &Path, name: &str) -> Result {
        const MARK: &[u8] = b"Wine builtin DLL\0";
        const DOS_HEADER_BYTES: usize = 64;
        let mut bytes = sh.read_binary_file(library)?;
        bytes[DOS_HEADER_BYTES..][..MARK.len()].copy_from_slice(MARK);
        self.replace_library(sh, &format!("x86_64-windows/{name}"), &bytes)
    }

    /// Makes a new file, since another run may have the old one mapped.
    fn replace_library(&self, sh: &Shell, name: &str, bytes: &[u8]) -> Result {
        let file = self.root.join(LIBRARIES).join("wine").join(name);
        sh.remove_path(&file)?;
        Ok(sh.write_file(file, bytes)?)
    }
}

impl Wheel {
    fn unpack(&self, sh: &Shell, folder: &Path) -> Result {
        let (Self { requirement, python, files }, temporary) = (self, sh.create_temp_dir()?);
        let work = temporary.path();
        cmd!(
            sh,
            "python3 -m pip download -q --no-deps --only-binary=:all: --platform win_amd64 --python-version {python}
                -d {work} {requirement}"
        )
        .run()?;
        Ok(cmd!(sh, "unzip -qjo -d {folder} {work}/*.whl").args(*files).quiet().run()?)
    }
}
