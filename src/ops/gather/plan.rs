//! Planning a gather from a table of any size.

use crate::Result;
use crate::ops::copy;
use crate::plan::{Operand, Planner};

const WORKGROUP: usize = 64;

/// The elements of a block format that a kernel decodes at once.
const CHUNK: usize = 32;

/// The fewest bytes that a gather moves. Of the table, it reads only the rows that are named.
pub fn bytes(table: &Operand, indices: &Operand, out: &Operand) -> f64 {
    let read = table.distinct_bytes().min(table.dtype.bytes_for(out.len()) as f64);
    read + indices.distinct_bytes() + out.distinct_bytes()
}

/// Plans `out[i] = table[indices[i]]`, for `indices` with one axis and a table that has rows.
pub fn plan(planner: &mut Planner<'_>, table: &Operand, indices: &Operand, out: &Operand) -> Result<()> {
    let table = &if repays_a_copy(table, out) { copy::dense(planner, table)? } else { table.clone() };
    let (mut table, mut out) =
        if table.dtype == out.dtype { (table.raw(), out.raw()) } else { (table.clone(), out.clone()) };
    if table.rank() == 1 {
        // A quad runs along a row, which must then have an axis.
        (table.layout, out.layout) = (table.unsqueeze(1), out.unsqueeze(1));
    }
    // The table's rows and the indices get an axis each, so that either can be cut alone.
    let mut indices = indices.raw();
    (1..out.rank()).for_each(|axis| indices.layout = indices.unsqueeze(axis));
    let operands = [table.view(table.unsqueeze(1)), indices.view(indices.unsqueeze(0)), out.view(out.unsqueeze(0))];
    planner.in_pieces(&operands, &[], |planner, piece, origin| step(planner, piece, origin[0]))
}

/// Whether each element of a row lies in a line of its own, and the rows are read once or more on average.
fn repays_a_copy(table: &Operand, out: &Operand) -> bool {
    let last = table.rank() - 1;
    let is_transposed = last > 0 && table.shape[last] > 1 && table.strides[last] > table.strides[0];
    is_transposed && !table.dtype.is_block() && !table.is_broadcast() && out.len() >= table.len()
}

/// One dispatch, for the piece of the table that starts at `first_row`.
fn step(planner: &mut Planner<'_>, piece: &[Operand], first_row: usize) -> Result<()> {
    let (table, indices, out) = (&piece[0], &piece[1], &piece[2]);
    let last = out.rank() - 1;
    let has_quads = table.has_quads_along(last);
    let width = if has_quads && table.dtype.is_block() { CHUNK } else { 4 };
    let mut grid = out.shape[1..].to_vec();
    grid[last - 1] = out.shape[last].div_ceil(width);
    let count: usize = grid.iter().product();

    (planner.step("gather/rows"))
        .constant("WORKGROUP", WORKGROUP)
        .constant("WIDTH", width)
        .input("table", &table.view(table.squeeze(1)), has_quads)
        .input("indices", &indices.view(indices.squeeze(0)), false)
        .output("out", &out.view(out.squeeze(0)), out.has_quads_along(last))
        .shape("grid", &grid)
        .u32("count", count)
        .u32("columns", out.shape[last])
        .u32("first_row", first_row)
        .u32("rows", table.shape[0])
        .u32("row_axis", last - 1)
        .moving(bytes(table, indices, out))
        .launch(count.div_ceil(WORKGROUP), 0.0)
}
