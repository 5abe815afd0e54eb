//! The drivers that need no GPU, and the environment that selects each.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

use crate::Result;
use crate::install;

/// The variables under which wgpu finds one driver and no other.
#[derive(Default)]
pub struct Driver(Vec<(&'static str, OsString)>);

impl Driver {
    /// Installs the driver `name` unless it is there.
    pub fn named(name: &str) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "{name} is set up only on Linux");
        match name.split_once(':').unwrap_or((name, "")) {
            ("lavapipe", "") => Self::lavapipe(),
            ("lavapipe", "4") => Ok(Self::lavapipe()?.with("LP_NATIVE_VECTOR_WIDTH", "128")),
            ("lavapipe", "8") => Ok(Self::lavapipe()?.with("LP_NATIVE_VECTOR_WIDTH", "256")),
            ("lavapipe", "16") => Ok(Self::lavapipe()?.with("LP_NATIVE_VECTOR_WIDTH", "512")),
            ("lavapipe-old", "") => {
                install::system_mesa()?;
                Self::vulkan(manifest(Path::new("/usr"), "lvp_icd")?)
            }
            ("swiftshader", "") => {
                install::debian(&["chromium", "libvulkan1"])?;
                Self::vulkan("/usr/lib/chromium/vk_swiftshader_icd.json".into())
            }
            ("gl", "") => {
                install::debian(&["libegl1", "libgl1-mesa-dri"])?;
                Ok(Self::backend("gl")?.with("LIBGL_ALWAYS_SOFTWARE", "1"))
            }
            _ => {
                let known = "lavapipe[:4|:8|:16], lavapipe-old, swiftshader, gl and VENDOR:CHIP";
                bail!("there is no driver \"{name}\"; there are {known}")
            }
        }
    }

    /// No change where `tool` finds a GPU, and else the best software driver that can be had.
    pub fn unless_a_gpu_works(tool: &Path) -> Result<Self> {
        // macOS has Metal, Windows has WARP, and whoever set one of these variables has chosen already.
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        if !cfg!(target_os = "linux") || ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "WGPU_BACKEND"].into_iter().any(is_set)
        {
            return Ok(Self::default());
        }
        if finds_a_gpu(tool)? {
            return Ok(Self::default());
        }
        eprintln!("No GPU works here, so this runs on lavapipe, Mesa's Vulkan driver for the CPU.");
        Self::lavapipe().or_else(|error| {
            eprintln!("Using the distribution's lavapipe, which may be older and slower: {error:#}.");
            if manifest(Path::new("/usr"), "lvp_icd").is_err() {
                install::system_mesa()?;
            }
            Self::vulkan(manifest(Path::new("/usr"), "lvp_icd")?)
        })
    }

    /// Sets `command` to run on this driver.
    pub fn select_for<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        command.envs(self.0.iter().map(|(name, value)| (name, value)))
    }

    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.0.push((name, value.into()));
        self
    }

    fn lavapipe() -> Result<Self> {
        let packages = ["mesa-lavapipe=26.2", "libvulkan-loader"];
        let prefix = install::conda_forge("lavapipe", &packages, "lib/libvulkan_lvp.so")?;
        // Without this the system's older libxcb can load first, and the driver then fails to.
        Ok(Self::vulkan(manifest(&prefix, "lvp_icd")?)?.with("LD_LIBRARY_PATH", prefix.join("lib")))
    }

    pub fn vulkan(manifest: PathBuf) -> Result<Self> {
        Ok(Self::backend("vulkan")?.with("VK_DRIVER_FILES", &manifest).with("VK_ICD_FILENAMES", manifest))
    }

    fn backend(name: &str) -> Result<Self> {
        // Mesa complains on standard error if there is no such folder.
        let runtime_folder = env::var_os("XDG_RUNTIME_DIR").map_or_else(install::cache, |folder| Ok(folder.into()))?;
        Ok(Self::default().with("WGPU_BACKEND", name).with("XDG_RUNTIME_DIR", runtime_folder))
    }
}

fn finds_a_gpu(tool: &Path) -> Result<bool> {
    let sh = Shell::new()?;
    // With no adapter at all, the tool fails and prints no JSON.
    let Ok(devices) = cmd!(sh, "{tool} devices --json").ignore_stderr().read() else { return Ok(false) };
    let devices: Value = serde_json::from_str(&devices)?;
    let adapters = devices["adapters"].as_array().context("`ridgepoint devices` has no list of adapters")?;
    Ok(adapters.iter().any(|adapter| adapter["software"] == false))
}

/// The Vulkan manifest of `driver` under `prefix`. Only some distributions put the architecture in its name.
pub fn manifest(prefix: &Path, driver: &str) -> Result<PathBuf> {
    let folder = prefix.join("share/vulkan/icd.d");
    let names = [format!("{driver}.{}.json", env::consts::ARCH), format!("{driver}.json")];
    let found = names.into_iter().map(|name| folder.join(name)).find(|file| file.exists());
    found.with_context(|| format!("{} has no {driver} manifest", folder.display()))
}
