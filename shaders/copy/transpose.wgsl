// A copy or cast whose source is stored along the second-last axis (down) and whose output is stored along the last
// (across). A workgroup owns a square tile, and reads and writes it in quads along each tensor's own stored axis.
//
// STAGED turns the tile in workgroup memory, so that neighbouring invocations read neighbours and write neighbours.
// Otherwise an invocation turns 4x4 blocks in its registers, which needs no barrier.

#include "common/tensor.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape with its last two axes counted in tiles.
    tiles: Shape,
    rows: u32,
    columns: u32,
}

const QUADS = TILE / 4u;

alias Quad = vec4<out_Scalar>;

// Where a tile starts in each tensor, and how much of it lies within them.
struct Tile {
    source: u32,
    destination: u32,
    rows: u32,
    columns: u32,
}

// The quad that runs down from a place in the tile. Beyond the edge, it is of no use but safe to read.
fn read_down(tile: Tile, row: u32, column: u32) -> Quad {
    let top = select(0u, row, row < tile.rows);
    let index = tile.source + top * params.a.inner.y + min(column, tile.columns - 1u) * params.a.inner.x;
    return convert(a_quad(index, params.a.inner.y, min(tile.rows - top, 4u)));
}

fn write_across(tile: Tile, row: u32, column: u32, values: Quad) {
    if row < tile.rows && column < tile.columns {
        let index = tile.destination + row * params.out.inner.y + column * params.out.inner.x;
        out_put_quad(index, params.out.inner.x, min(tile.columns - column, 4u), values);
    }
}

#if STAGED
// The odd row length spreads a column over the memory's banks.
const PITCH = TILE + 1u;
var<workgroup> staged: array<out_Scalar, TILE * (TILE + 1u)>;
#endif

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var at = locate(params.first_group + group.x, params.tiles);
    at.inner *= vec4(TILE, TILE, 1u, 1u);
    let size = min(vec2(params.columns, params.rows) - at.inner.xy, vec2(TILE));
    let tile = Tile(index_of(params.a, at), index_of(params.out, at), size.y, size.x);
    #if STAGED
    let start = lane % QUADS * 4u;
    @unroll for (var first = 0u; first < TILE * QUADS; first += WORKGROUP) {
        let column = (lane + first) / QUADS;
        let values = read_down(tile, start, column);
        @unroll for (var i = 0u; i < 4u; i++) {
            staged[(start + i) * PITCH + column] = values[i];
        }
    }
    workgroupBarrier();
    @unroll for (var first = 0u; first < TILE * QUADS; first += WORKGROUP) {
        let row = (lane + first) / QUADS;
        let at = row * PITCH + start;
        write_across(tile, row, start, vec4(staged[at], staged[at + 1u], staged[at + 2u], staged[at + 3u]));
    }
    #else
    for (var block = lane; block < (tile.rows + 3u) / 4u * QUADS; block += WORKGROUP) {
        let row = block / QUADS * 4u;
        let column = block % QUADS * 4u;
        var down: array<Quad, 4>;
        @unroll for (var i = 0u; i < 4u; i++) {
            down[i] = read_down(tile, row, column + i);
        }
        @unroll for (var i = 0u; i < 4u; i++) {
            write_across(tile, row + i, column, vec4(down[0][i], down[1][i], down[2][i], down[3][i]));
        }
    }
    #endif
}
