//! Printing tables.

use comfy_table::{CellAlignment, Table, presets};

/// A table whose `headings` start with `>` where the column is of numbers.
pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows);
    let numbers = table.column_iter_mut().zip(headings).filter(|(_, heading)| heading.starts_with('>'));
    numbers.for_each(|(column, _)| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
