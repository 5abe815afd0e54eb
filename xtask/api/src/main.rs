//! `api FILE` prints the public items in rustdoc's JSON, one a line, under the paths by which users reach them.

use std::error::Error;

/// Traits that the compiler implements and no program should rely on. They come and go with its versions.
const INCIDENTAL: [&str; 5] = ["Freeze for ", "Structural", "Unpin for ", "UnwindSafe for ", "TrivialClone for "];

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args_os().nth(1).ok_or("usage: api FILE")?;
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    let lines = api.items().map(ToString::to_string);
    lines.filter(|line| !INCIDENTAL.iter().any(|name| line.contains(name))).for_each(|line| println!("{line}"));
    Ok(())
}
