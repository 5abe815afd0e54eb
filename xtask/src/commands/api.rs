//! `cargo xtask api`: holds the public API to public-api.txt, which has one line for each thing that users can rely on.
//!
//! The lines come from rustdoc's pages, since its JSON needs a nightly compiler.

use std::collections::BTreeSet;
use std::fs;
use std::process::ExitCode;

use anyhow::ensure;
use xshell::Shell;

use crate::{Result, cargo};

const SNAPSHOT: &str = "public-api.txt";

#[derive(clap::Args)]
pub struct Args {
    /// Write the snapshot anew
    #[arg(long)]
    update: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.update {
        let lines: String = current()?.iter().flat_map(|line| [line, "\n"]).collect();
        fs::write(cargo::root().join(SNAPSHOT), lines)?;
    } else {
        check()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check() -> Result {
    let saved: BTreeSet<_> = fs::read_to_string(cargo::root().join(SNAPSHOT))?.lines().map(String::from).collect();
    let current = current()?;
    saved.difference(&current).for_each(|line| eprintln!("gone or changed: {line}"));
    current.difference(&saved).for_each(|line| eprintln!("new: {line}"));
    ensure!(saved.is_subset(&current), "programs may rely on every line of {SNAPSHOT}: put back what is gone");
    ensure!(saved == current, "what is public stays for good; if these should, run `cargo xtask api --update`");
    Ok(())
}

fn current() -> Result<BTreeSet<String>> {
    cargo::command(&Shell::new()?, "doc").args(["--locked", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings").run()?;
    let folder = cargo::output_folder("doc/ridgepoint");
    let index = fs::read_to_string(folder.join("all.html"))?;
    let mut lines = BTreeSet::new();
    for list in between(&index, r#"class="all-items">"#, "</ul>") {
        for (page, path) in between(list, r#"<a href=""#, "</a>").filter_map(|link| link.split_once(r#"">"#)) {
            // After its declaration, an alias's page describes another crate's type.
            let own = if page.contains("type.") { 1 } else { usize::MAX };
            let page = fs::read_to_string(folder.join(page))?;
            lines.extend(promises(&page).take(own).map(|promise| format!("{path}: {promise}")));
        }
    }
    let root = fs::read_to_string(folder.join("index.html"))?;
    lines.extend(between(&root, "<code>pub use ", "</code>").map(|name| format!("pub use {}", text(name))));
    Ok(lines)
}

/// The declaration, the members and the traits on one item's page.
fn promises(page: &str) -> impl Iterator<Item = String> {
    let section = |id: &str| between(page, &format!(r#"<h2 id="{id}""#), "<h2 id=").next().unwrap_or_default();
    let headers = |html, level| {
        between(html, r#" class="code-header">"#, "</h")
            .zip(levels(html))
            .filter(move |header| header.1 == level)
            .map(|header| text(header.0))
    };

    // Members have their own lines, so that adding one changes no other.
    let declaration = between(page, r#"item-decl"><code>"#, "</code>")
        .map(text)
        .map(|whole| whole.split(" {").next().unwrap_or_default().replace("(/* private fields */);", ""));
    let variants = between(section("variants"), r#"class="variant">"#, "</section>").map(text);
    let fields = ["variants", "fields"]
        .map(section)
        .into_iter()
        .flat_map(|html| between(html, r#"<span id=""#, "</code>"))
        .filter_map(|field| {
            let (id, html) = field.split_once('"')?;
            let owner = id.rsplit_once('.')?.0;
            Some(format!("{owner} {}", text(html.split_once("<code>")?.1)))
        });
    let members = ["implementations", "required-associated-consts", "required-methods", "provided-methods"]
        .map(section)
        .into_iter()
        .flat_map(move |html| headers(html, '4'));
    let traits = ["trait-implementations", "foreign-impls", "implementors"]
        .map(section)
        .into_iter()
        .flat_map(move |html| headers(html, '3'));
    // The other automatic traits come and go with the compiler.
    let threads = headers(section("synthetic-implementations"), '3')
        .filter(|line| line.contains(" Send ") || line.contains(" Sync "));
    declaration
        .chain(variants)
        .chain(fields)
        .chain(members)
        .chain(traits)
        .chain(threads)
        .filter(|line| !line.contains("Structural"))
}

/// The level of each heading that holds code.
fn levels(html: &str) -> impl Iterator<Item = char> {
    html.match_indices(r#" class="code-header">"#).filter_map(|(at, _)| html[..at].chars().next_back())
}

/// What follows each `start`, up to `end`.
fn between<'a>(html: &'a str, start: &str, end: &'a str) -> std::vec::IntoIter<&'a str> {
    html.split(start).skip(1).filter_map(|rest| rest.split(end).next()).collect::<Vec<_>>().into_iter()
}

/// `html` without its tags, on one line.
fn text(html: &str) -> String {
    let html = html.replace("<div", " <div").replace("</div>", " ");
    let plain: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, after)| after)).collect();
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&quot;", "\""), ("&amp;", "&"), ("§", ""), ("ⓘ", "")];
    let plain = entities.iter().fold(plain, |plain, (entity, character)| plain.replace(entity, character));
    plain.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")")
}
