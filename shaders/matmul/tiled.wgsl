// Large products on a GPU. A workgroup owns a tile of the output, and stages DEPTH steps of both operands in workgroup
// memory. An invocation keeps ROWS x COLUMNS sums in registers, so that each staged value it reads feeds several
// multiply-adds. Its quads are spread across the tile, which lets neighbours read neighbouring banks.

#include "matmul/product.wgsl"

const DEPTH = select(16u, 32u, B_IN_CHUNKS);
const ACROSS = TILE_COLUMNS / COLUMNS;
const DOWN = TILE_ROWS / ROWS;

// A patch that an invocation stages: its quad of lines and its first depth within the tile.
struct Place {
    quad: u32,
    step: u32,
    exists: bool,
}

#for T in ([a] if B_IN_CHUNKS else [a, b])
const T_QUADS = T_TILE_LINES / 4u;
const T_PATCHES = T_QUADS * DEPTH / 4u;
const T_ROUNDS = (T_PATCHES + WORKGROUP - 1u) / WORKGROUP;

// The next patches wait in registers while the staged ones are multiplied, which hides the latency of memory.
alias T_Fetched = array<mat4x4f, T_ROUNDS>;

// By depth, and then by line.
var<workgroup> T_tile: array<vec4f, DEPTH * T_QUADS>;

fn T_place(lane: u32, round: u32) -> Place {
    // The operands start at different invocations, which share the work when there are fewer patches than them.
    let number = (lane + select(WORKGROUP / 2u, 0u, T_IS_LEFT)) % WORKGROUP + round * WORKGROUP;
    let along_depth = vec2(number / (DEPTH / 4u), number % (DEPTH / 4u));
    let place = select(vec2(number % T_QUADS, number / T_QUADS), along_depth, T_ALONG_DEPTH);
    return Place(place.x, 4u * place.y, number < T_PATCHES);
}

fn T_fetch(tile: Tile, lane: u32, k: u32) -> T_Fetched {
    var fetched: T_Fetched;
    @unroll for (var round = 0u; round < T_ROUNDS; round++) {
        let place = T_place(lane, round);
        if place.exists {
            fetched[round] = T_patch(tile, T_first_line(tile) + 4u * place.quad, k + place.step, false);
        }
    }
    return fetched;
}

fn T_stage(fetched: T_Fetched, tile: Tile, lane: u32, k: u32) {
    @unroll for (var round = 0u; round < T_ROUNDS; round++) {
        let place = T_place(lane, round);
        if place.exists {
            var values = fetched[round];
            if k + DEPTH > params.depth {
                values = clip(values, k + place.step);
            }
            @unroll for (var i = 0u; i < 4u; i++) {
                T_tile[(place.step + i) * T_QUADS + place.quad] = values[i];
            }
        }
    }
}

fn T_staged(quad: u32) -> vec4f {
    return T_tile[quad];
}
#endfor

#if B_IN_CHUNKS
// One invocation decodes a whole column, so the elements of a vector would have different writers.
var<workgroup> b_tile: array<f32, DEPTH * TILE_COLUMNS>;

// Blocks are not fetched ahead.
fn b_fetch(tile: Tile, lane: u32, k: u32) -> bool {
    return false;
}

fn b_stage(fetched: bool, tile: Tile, lane: u32, k: u32) {
    if lane < TILE_COLUMNS {
        let run = b_run(b_line(tile, tile.column + lane), k);
        @unroll for (var i = 0u; i < 32u; i++) {
            b_tile[i * TILE_COLUMNS + lane] = run[i / 4u][i % 4u];
        }
    }
}

fn b_staged(quad: u32) -> vec4f {
    return vec4(b_tile[4u * quad], b_tile[4u * quad + 1u], b_tile[4u * quad + 2u], b_tile[4u * quad + 3u]);
}
#endif

var<private> sums: array<array<vec4f, COLUMNS / 4u>, ROWS>;

// Adds the products of one staged depth to the sums of the invocation at `x` and `y`.
fn multiply(step: u32, x: u32, y: u32) {
    var left: array<vec4f, ROWS / 4u>;
    @unroll for (var quad = 0u; quad < ROWS / 4u; quad++) {
        left[quad] = a_staged(step * (TILE_ROWS / 4u) + y + quad * DOWN);
    }
    @unroll for (var quad = 0u; quad < COLUMNS / 4u; quad++) {
        let right = b_staged(step * (TILE_COLUMNS / 4u) + x + quad * ACROSS);
        @unroll for (var row = 0u; row < ROWS; row++) {
            sums[row][quad] = fma(vec4(left[row / 4u][row % 4u]), right, sums[row][quad]);
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = find_tile(params.first_group + group.x);
    let x = lane % ACROSS;
    let y = lane / ACROSS;

    var a_fetched = a_fetch(tile, lane, 0u);
    var b_fetched = b_fetch(tile, lane, 0u);
    for (var k = 0u; k < params.depth; k += DEPTH) {
        a_stage(a_fetched, tile, lane, k);
        b_stage(b_fetched, tile, lane, k);
        workgroupBarrier();
        a_fetched = a_fetch(tile, lane, k + DEPTH);
        b_fetched = b_fetch(tile, lane, k + DEPTH);
        for (var step = 0u; step < DEPTH; step += 4u) {
            @unroll for (var i = 0u; i < 4u; i++) {
                multiply(step + i, x, y);
            }
        }
        workgroupBarrier();
    }

    let corner = vec2(tile.column, tile.row) + 4u * vec2(x, y);
    @unroll for (var row = 0u; row < ROWS; row++) {
        @unroll for (var quad = 0u; quad < COLUMNS / 4u; quad++) {
            store(tile, corner.y + (row / 4u * 4u * DOWN + row % 4u), corner.x + 4u * quad * ACROSS, 4u, sums[row][quad]);
        }
    }
}
