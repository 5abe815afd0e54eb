// Copies the rows of a table that `indices` name. An invocation owns WIDTH neighbours in one row of the output: a
// quad, or the chunk that a block format decodes at once.
//
// The table may be one piece of a larger one. The first piece's dispatch writes zeros for every row that it lacks,
// and the others overwrite the rows that they have, so an index out of range leaves zeros.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in WIDTHs, and the number of those.
    grid: Shape,
    count: u32,
    columns: u32,
    first_row: u32,
    rows: u32,
    // The first axis, counted from the last.
    row_axis: u32,
}

fn invocation_main(number: u32) {
    var at = locate(number, params.grid);
    at.inner.x *= WIDTH;
    let row = indices_at(index_of(params.indices, at)) - params.first_row;
    let is_here = row < params.rows;
    if !is_here && params.first_row > 0u {
        return;
    }
    let source = index_of(params.table, with_index(at, params.row_axis, min(row, params.rows - 1u)));
    let destination = index_of(params.out, at);
    let step = params.out.inner.x;
    #if WIDTH == 4
    let count = min(params.columns - at.inner.x, 4u);
    let values = table_quad(source, params.table.inner.x, count);
    out_put_quad(destination, step, count, select(vec4<out_Scalar>(0), values, is_here));
    #else
    let chunk = table_chunk(source);
    @unroll for (var i = 0u; i < 8u; i++) {
        out_put_quad(destination + 4u * i * step, step, 4u, select(vec4f(), chunk[i], is_here));
    }
    #endif
}
