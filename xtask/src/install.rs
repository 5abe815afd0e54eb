//! Installing drivers and tools: from conda-forge or Debian into a cache folder, or onto the system.
//!
//! The installers' standard output is dropped, since xtask's own is for results. Their errors still show.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::{Result, process};

/// Where everything goes that is not a system package. Deleting it is safe.
pub fn cache() -> Result<PathBuf> {
    let home = || env::home_dir().map(|home| home.join(".cache"));
    let base = env::var_os("XDG_CACHE_HOME").filter(|base| !base.is_empty()).map(PathBuf::from).or_else(home);
    let base = base.context("neither XDG_CACHE_HOME nor HOME is set")?;
    Ok(Shell::new()?.create_dir(base.join("ridgepoint-drivers"))?)
}

/// Keeps other runs of xtask from the cache's entry `name`, until the result is dropped.
pub fn lock(name: &str) -> Result<File> {
    let file = File::create(cache()?.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

/// The conda environment `name` in the cache. It is made from `packages` unless it has the file `proof`.
pub fn conda_forge(name: &str, packages: &[&str], proof: &str) -> Result<PathBuf> {
    let (prefix, _lock) = (cache()?.join(name), lock(name)?);
    if !prefix.join(proof).exists() {
        let conda = process::find(&["micromamba", "mamba", "conda"])
            .with_context(|| format!("installing {} needs micromamba or conda on PATH", packages.join(", ")))?;
        let sh = Shell::new()?;
        sh.remove_path(&prefix)?;
        cmd!(sh, "{conda} create -y -q --override-channels -c conda-forge -p {prefix} {packages...}")
            .ignore_stdout()
            .run()?;
    }
    Ok(prefix)
}

/// The prefix that holds Khronos's validation layer and `spirv-val`. Debian's are too old for matrix units.
pub fn khronos_tools() -> Result<PathBuf> {
    conda_forge("validation", &["vulkan-validation-layers=1.4", "spirv-tools"], "bin/spirv-val")
}

/// Installs the Debian or Ubuntu `packages` that are missing.
pub fn debian(packages: &[&str]) -> Result {
    ensure!(which::which("apt-get").is_ok(), "this needs Debian's packages {}", packages.join(", "));
    let (sh, format) = (Shell::new()?, "${db:Status-Status}\n");
    let states = cmd!(sh, "dpkg-query -W -f={format} {packages...}").ignore_stderr().read();
    if states.is_ok_and(|states| states.lines().all(|state| state == "installed")) {
        return Ok(());
    }
    let _lock = lock("apt")?;
    as_root(&["apt-get", "-qq", "update"])?;
    let install = ["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "install", "-y", "--no-install-recommends"];
    as_root(&[&install, packages].concat())
}

/// Installs the distribution's Vulkan loader and Mesa drivers, which include lavapipe.
pub fn system_mesa() -> Result {
    const OTHERS: [&[&str]; 3] = [
        &["dnf", "install", "-y", "mesa-vulkan-drivers", "vulkan-loader"],
        &["pacman", "-S", "--needed", "--noconfirm", "vulkan-swrast", "vulkan-icd-loader"],
        &["zypper", "--non-interactive", "install", "libvulkan_lvp", "libvulkan1"],
    ];
    match OTHERS.into_iter().find(|command| which::which(command[0]).is_ok()) {
        Some(command) if which::which("apt-get").is_err() => as_root(command),
        _ => debian(&["mesa-vulkan-drivers", "libvulkan1"]),
    }
}

/// Packages from one suite of Debian.
pub struct Packages<'a> {
    /// Such as "bookworm-backports", "trixie" or "sid".
    pub suite: &'a str,
    /// These come with all that they need, the C library included, so the suite must be a whole one.
    pub with_dependencies: &'a [&'a str],
    pub alone: &'a [&'a str],
}

/// The folder `name` in the cache, into which `sets` are unpacked in order, unless it is there. Nothing is installed,
/// so the system keeps its own versions.
pub fn unpack_debian(name: &str, sets: &[Packages]) -> Result<PathBuf> {
    let (root, _lock) = (cache()?.join(name), lock(name)?);
    if !root.exists() {
        let (sh, work) = (Shell::new()?, cache()?.join(format!("{name}.partial")));
        sh.remove_path(&work)?;
        let unpacked = sh.create_dir(work.join("root"))?;
        for (index, set) in sets.iter().enumerate() {
            eprintln!("Unpacking packages of Debian's {} into {}", set.suite, root.display());
            for archive in set.download(&work.join(index.to_string()))? {
                cmd!(sh, "dpkg -x {archive} {unpacked}").quiet().run()?;
            }
        }
        fs::rename(unpacked, &root)?;
        sh.remove_path(work)?;
    }
    Ok(root)
}

impl Packages<'_> {
    /// Returns the packages' files, fetched by an apt that keeps all its state in `work` and sees nothing installed.
    fn download(&self, work: &Path) -> Result<Vec<PathBuf>> {
        const KEYS: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
        let Self { suite, with_dependencies, alone } = *self;
        let sh = Shell::new()?;
        sh.change_dir(work);
        sh.create_dir("lists/partial")?;
        sh.create_dir("archives/partial")?;
        sh.write_file("status", "")?;
        sh.write_file("sources.list", format!("deb [signed-by={KEYS}] {} {suite} main\n", debian_mirror()?))?;
        // The system's hooks would act on the system's own state.
        sh.write_file("apt.conf", "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n")?;
        let apt = || {
            cmd!(
                sh,
                "apt-get -qq -c {work}/apt.conf -oDir::Etc::SourceList={work}/sources.list -oDir::Etc::SourceParts=-
                    -oDir::State={work} -oDir::State::status={work}/status -oDir::Cache={work} -oAPT::Sandbox::User=root
                    -oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false"
            )
            .quiet()
            .ignore_stdout()
        };

        sh.change_dir("archives");
        apt().arg("update").run()?;
        apt().args(["install", "-y", "--download-only", "--no-install-recommends"]).args(with_dependencies).run()?;
        if !alone.is_empty() {
            apt().arg("download").args(alone).run()?;
        }
        Ok(sh.read_dir(".")?.into_iter().filter(|file| file.extension() == Some("deb".as_ref())).collect())
    }
}

/// The mirror that this system gets Debian 12 from.
fn debian_mirror() -> Result<String> {
    const ELSEWHERE: &str = "Debian's other suites are set up only on Debian 12";
    let (sh, _lock) = (Shell::new()?, lock("apt")?);
    let query = cmd!(sh, "apt-get indextargets --format $(REPO_URI) 'Release: bookworm'");
    if query.read().context(ELSEWHERE)?.is_empty() {
        as_root(&["apt-get", "-qq", "update"])?;
    }
    query.read()?.lines().next().map(String::from).context(ELSEWHERE)
}

fn as_root(words: &[&str]) -> Result {
    let sh = Shell::new()?;
    let command = if process::is_root(&sh) { cmd!(sh, "env {words...}") } else { cmd!(sh, "sudo env {words...}") };
    Ok(command.ignore_stdout().run()?)
}
