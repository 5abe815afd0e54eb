//! Rules for the source itself: the direction of imports, and how much of the shaders is template.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use ridgepoint::internal::runtime::SOURCES;

/// The modules under src/, each of which may import only those before it.
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "getters", "error", "cost", "dtype", "units", "notes", "text_file", "folder", "gguf", "chart", "specs",
    "runtime/device", "runtime/shader", "runtime/memory", "runtime/timing", "runtime/submit", "runtime/replay",
    "runtime/hooks", "runtime/gpu",
    "tensor", "plan", "ops", "reference", "cases", "tune", "machine", "roofline", "predict", "weights",
];

/// The code of each of the library's files without its comments and tests, by module path, such as `runtime/gpu`.
fn modules(folder: &Path, prefix: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = format!("{prefix}{}", path.file_stem().unwrap().display());
        if path.is_dir() && name != "bin" {
            found.extend(modules(&path, &format!("{name}/")));
        } else if path.extension() == Some("rs".as_ref()) && !name.ends_with("tests") {
            let text = fs::read_to_string(&path).unwrap();
            let lines =
                text.lines().take_while(|line| *line != "mod tests {").filter(|line| !line.trim().starts_with("//"));
            found.insert(name.trim_end_matches("/mod").to_owned(), lines.collect::<Vec<_>>().join("\n"));
        }
    }
    found
}

/// Each path that follows `start` in `code`, with groups in braces written out: `runtime/Gpu`.
fn paths(code: &str, start: &str) -> Vec<String> {
    let mut found = Vec::new();
    for rest in code.replace("::", "/").split(&start.replace("::", "/")).skip(1) {
        let (mut groups, mut path) = (Vec::new(), String::new());
        for letter in rest.chars() {
            match letter {
                '{' if path.is_empty() || path.ends_with('/') => groups.push(path.clone()),
                _ if letter.is_alphanumeric() || "_/".contains(letter) => path.push(letter),
                _ if groups.is_empty() => break,
                ',' => found.push(std::mem::replace(&mut path, groups[groups.len() - 1].clone())),
                '}' => drop(groups.pop()),
                _ => {}
            }
        }
        found.push(path);
    }
    found.retain(|path| !path.is_empty() && !path.ends_with('/'));
    found
}

/// The modules that each module imports from, with re-exports followed to where the item is defined.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let mut modules = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
    let mut exports = BTreeMap::new();
    for (module, prefix) in [("lib", ""), ("runtime", "runtime/")] {
        for path in paths(&modules.remove(module).unwrap().replace("pub(crate)", "pub"), "\npub use ") {
            exports.insert(format!("{prefix}{}", path.rsplit('/').next().unwrap()), format!("{prefix}{path}"));
        }
    }
    // Other crates' items are no part of this.
    exports.retain(|_, path| LAYERS.iter().any(|layer| layer.split('/').next() == path.split('/').next()));
    let owner = |mut path: String| {
        while !modules.contains_key(&path) {
            path = exports.get(&path).cloned().or_else(|| Some(path.rsplit_once('/')?.0.to_owned()))?;
        }
        Some(path)
    };
    let imported = |(module, code): (&String, &String)| {
        let parent = module.rsplit_once('/').map_or("", |parts| parts.0);
        let relative = paths(code, "super::").into_iter().map(|path| format!("{parent}/{path}"));
        (module.clone(), paths(code, "crate::").into_iter().chain(relative).filter_map(owner).collect())
    };
    modules.iter().map(imported).collect()
}

#[test]
fn imports_run_one_way() {
    let layer = |module: &str| {
        let position = LAYERS.iter().position(|layer| format!("{module}/").starts_with(&format!("{layer}/")));
        position.unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    let imports = imports();
    assert!(imports["ops/call"].contains("runtime/gpu") && imports["runtime/gpu"].contains("runtime/submit/batch"));
    let pairs = imports.iter().flat_map(|(module, imported)| imported.iter().map(move |other| (module, other)));
    let upward: Vec<_> = pairs.filter(|(module, other)| layer(other) > layer(module)).collect();
    assert!(upward.is_empty(), "the first of each imports from a later layer: {upward:#?}");
}

#[test]
fn the_runtimes_files_have_no_cycle() {
    let mut left = imports();
    left.retain(|module, _| module.starts_with("runtime/"));
    while let Some((leaf, _)) = left.iter().find(|(_, imported)| imported.iter().all(|other| !left.contains_key(other)))
    {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "there is a cycle among these: {left:#?}");
}

#[test]
fn under_a_fifth_of_the_shaders_is_template() {
    let lines = SOURCES.iter().flat_map(|source| source.1.lines()).map(str::trim);
    let code: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
    let is_template =
        |line: &str| line.starts_with('#') || ["@unroll", "{{", "{%"].iter().any(|mark| line.contains(mark));
    let template = code.iter().filter(|line| is_template(line)).count();
    assert!(5 * template < code.len(), "{template} of {} lines of code are template", code.len());
}
