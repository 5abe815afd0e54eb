//! Results on standard output, as text or JSON. Commands print through here, since `println!` panics on a closed pipe.

use std::fmt::Display;
use std::io::Write;

use clap::builder::styling::Style;
use comfy_table::{CellAlignment, presets};
use serde::Serialize;
use serde_json::Value;

use crate::failure::{Failure, Outcome};

/// Prints results in the form that was asked for.
#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints `json` under `--json`, and otherwise the text. Styles are dropped unless a terminal wants them, which
    /// `NO_COLOR` says it does not.
    pub fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Outcome {
        let text = match self.json {
            true => serde_json::to_string_pretty(json).map_err(|error| Failure::Failed(error.to_string()))?,
            false => text(),
        };
        let mut stdout = anstream::stdout().lock();
        writeln!(stdout, "{}", text.trim_end())?;
        Ok(stdout.flush()?)
    }
}

/// Sets `key` in a JSON object to the figure, or to null with `reason` beside it under `<key>_reason`.
pub fn set_figure(object: &mut Value, key: &str, figure: Option<impl Into<Value>>, reason: Option<&str>) {
    if figure.is_none() {
        object[format!("{key}_reason")] = reason.into();
    }
    object[key] = figure.map_or(Value::Null, Into::into);
}

pub fn bold(text: impl Display) -> String {
    let style = Style::new().bold();
    format!("{style}{text}{style:#}")
}

/// Joins the blocks that are not empty, with a blank line between them.
pub fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Columns under a bold header, with no rules. A heading that starts with `>` aligns its column to the right.
pub fn table<Row: IntoIterator<Item = String>>(headings: &[&str], rows: impl IntoIterator<Item = Row>) -> String {
    let mut table = columns(rows);
    table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let text = render(table);
    let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{}\n{body}", bold(header))
}

/// Labels with their values lined up beside them.
pub fn fields(fields: impl IntoIterator<Item = (impl Into<String>, String)>) -> String {
    render(columns(fields.into_iter().map(|(label, value)| [label.into(), value])))
}

fn columns<Row: IntoIterator<Item = String>>(rows: impl IntoIterator<Item = Row>) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows.into_iter().map(|row| row.into_iter().collect::<Vec<_>>()));
    table
}

fn render(mut table: comfy_table::Table) -> String {
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
