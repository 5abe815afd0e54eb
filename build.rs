//! Embeds every file under shaders/, and lists the kernels under src/ops/, so that a new one needs no table edited.
//! It also hashes the kernels, for the tuning cache.

#[path = "src/runtime/hooks/fingerprint.rs"]
mod fingerprint;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The folders in which each Rust file is a kernel.
const KERNEL_FOLDERS: [&str; 4] =
    ["matmul/kernels", "matmul/kernels/cpu", "attention/kernels", "attention/kernels/cpu"];

fn main() -> io::Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?);
    let write_list =
        |name: &str, items: Vec<String>| fs::write(out_dir.join(name), format!("&[{}]", items.join(",\n")));

    let embedded =
        |name: &String| format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/{name}")))"#);
    write_list(
        "shaders.rs",
        files_under("shaders")?.iter().filter(|name| name.ends_with(".wgsl")).map(embedded).collect(),
    )?;

    for folder in KERNEL_FOLDERS {
        let files = files_under(&format!("src/ops/{folder}"))?;
        let modules = files
            .iter()
            .filter_map(|name| name.strip_suffix(".rs"))
            .filter(|name| *name != "mod" && !name.contains('/'));
        write_list(
            &format!("{}.rs", folder.replace('/', "_")),
            modules.map(|module| format!("{module}::VARIANTS")).collect(),
        )?;
    }

    // A Rust file that has variants also has their tile sizes. The probes are never tuned.
    let mut tuned = Vec::new();
    for folder in ["shaders", "src/ops", "src/plan"] {
        for name in files_under(folder)?.iter().filter(|name| !name.starts_with("probes/")) {
            let is_code = name.ends_with(".wgsl") || name.ends_with(".rs");
            let source = if is_code { fs::read_to_string(format!("{folder}/{name}"))? } else { continue };
            tuned.extend((folder == "shaders" || source.contains("const VARIANTS")).then_some(source));
        }
    }
    println!("cargo::rustc-env=KERNELS_FINGERPRINT={}", fingerprint::fingerprint(&tuned));
    Ok(())
}

/// The sorted paths of all files under `folder`, from there.
fn files_under(folder: &str) -> io::Result<Vec<String>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let path = format!("{folder}/{name}");
        if Path::new(&path).is_dir() {
            paths.extend(files_under(&path)?.into_iter().map(|inner| format!("{name}/{inner}")));
        } else {
            paths.push(name);
        }
    }
    paths.sort();
    Ok(paths)
}
