//! Running a program on Mesa's real driver for a chip, over a mock device that compiles everything and runs nothing.
//!
//! The drivers come from Debian sid and need its C library, so the program is started through sid's dynamic loader.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;
use xshell::{Cmd, Shell, cmd};

use super::{Chip, Vendor};
use crate::Result;
use crate::driver::{self, Driver};
use crate::install::{self, Packages};

const PACKAGES: Packages = Packages {
    suite: "sid",
    with_dependencies: &["mesa-vulkan-drivers", "mesa-drm-shim"],
    alone: &["libvulkan-dev", "libdrm-dev"],
};

const LAYER: &str = "VK_LAYER_RIDGEPOINT_statistics";

/// The unpacked drivers.
pub struct Mesa {
    prefix: PathBuf,
}

impl Mesa {
    pub fn install() -> Result<Self> {
        let is_supported = cfg!(all(target_os = "linux", target_arch = "x86_64"));
        ensure!(is_supported, "the vendors' compilers are set up only on Linux for x86-64");
        Ok(Self { prefix: install::unpack_debian("mesa-sid", &[PACKAGES])?.join("usr") })
    }

    /// `program` on `chip`. It must be cargo or open the GPU itself, since the programs that it starts get no mock device.
    pub fn command<'a>(&self, sh: &'a Shell, chip: Chip, program: &OsStr) -> Result<Cmd<'a>> {
        let libraries = self.prefix.join("lib/x86_64-linux-gnu");
        let shim = |kernel_driver: &str| libraries.join(format!("lib{kernel_driver}_noop_drm_shim.so"));
        let (manifest, device, variable) = match chip.vendor {
            Vendor::Intel => ("intel_icd", self.library(include_str!("intel_device.c"))?, Some("INTEL_DEVICE")),
            Vendor::Nvidia => ("nouveau_icd", shim("nouveau"), Some("NOUVEAU_CHIPSET")),
            Vendor::Apple => ("asahi_icd", shim("asahi"), None),
            Vendor::Adreno => ("freedreno_icd", shim("freedreno"), Some("FD_GPU_ID")),
            Vendor::Amd => ("radeon_icd", shim("amdgpu"), Some("AMDGPU_GPU_ID")),
        };
        let loader = libraries.join("ld-linux-x86-64.so.2");
        let options = ["--library-path".as_ref(), libraries.as_os_str(), "--preload".as_ref(), device.as_os_str()];

        let command = if Path::new(program).ends_with("cargo") {
            let runner: OsString = [&[loader.as_os_str()], &options[..]].concat().join(" ".as_ref());
            sh.cmd(program).env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", runner)
        } else {
            let path = which::which(program).with_context(|| format!("there is no program {}", program.display()))?;
            cmd!(sh, "{loader} {options...} {path}")
        };
        let driver = Driver::vulkan(driver::manifest(&self.prefix, manifest)?)?
            // The system's own layer for choosing a device comes from another Mesa.
            .with("NODEVICE_SELECT", "1")
            // The mock device runs nothing, so it would fail.
            .with(
                "RIDGEPOINT_DISABLE",
                format!("self-test,{}", std::env::var("RIDGEPOINT_DISABLE").unwrap_or_default()),
            )
            // A shader that comes from the cache has no listing.
            .with("MESA_SHADER_CACHE_DISABLE", "true");
        Ok(driver.select_for(command).envs(variable.map(|name| (name, chip.id))))
    }

    /// Has `command` print the compiler's statistics and listings for each pipeline, as statistics.c describes.
    pub fn with_statistics<'a>(&self, command: Cmd<'a>) -> Result<Cmd<'a>> {
        let library = self.library(include_str!("statistics.c"))?;
        let (manifest, _lock) = (library.with_extension("json"), install::lock("mesa-sid")?);
        if !manifest.exists() {
            let layer = json!({
                "name": LAYER,
                "description": "Prints the compiler's statistics",
                "type": "GLOBAL",
                "library_path": library,
                "api_version": "1.4.0",
                "implementation_version": "1",
                "functions": { "vkGetInstanceProcAddr": "instance_function", "vkGetDeviceProcAddr": "device_function" },
            });
            std::fs::write(&manifest, json!({ "file_format_version": "1.1.0", "layer": layer }).to_string())?;
        }
        Ok(command.env("VK_LAYER_PATH", manifest).env("VK_INSTANCE_LAYERS", LAYER))
    }

    /// The shared library that the C `source` compiles to. It is named by a hash, so a changed source is built anew.
    fn library(&self, source: &str) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        let (library, _lock) = (self.prefix.join(format!("{:016x}.so", hasher.finish())), install::lock("mesa-sid")?);
        if !library.exists() {
            install::debian(&["gcc", "libc6-dev"])?;
            let (sh, headers) = (Shell::new()?, self.prefix.join("include"));
            cmd!(sh, "gcc -Wall -Wextra -Werror -O1 -shared -fPIC -I{headers} -I{headers}/libdrm -xc - -o {library}")
                .quiet()
                .stdin(source)
                .run()?;
        }
        Ok(library)
    }
}
