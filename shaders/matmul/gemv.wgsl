// GEMV: one row, or a few, times weights that are stored along the depth, as in a model's layer. A team of invocations
// owns TILE_ROWS x COLUMNS outputs and walks the depth together, so each weight is read once. A member takes a quad of
// plain weights at a time, or a chunk of a block format. The team's sums meet in workgroup memory at the end.

#include "matmul/product.wgsl"
#include "matmul/load/norm.wgsl"
#set weights = [b, c] | select("defined") | list

const RUN = select(4u, 32u, B_IN_CHUNKS);
const STRIDE = TEAM * RUN;
// The sums in a row's quad: the columns of `b`, and then those of `c`.
const SUMS = COLUMNS * {{ weights | length }}u;
// Rows are added up a few at a time, each by one member of the team.
const BATCH = min(min(TILE_ROWS, TEAM), 4u);

var<workgroup> partial: array<vec4f, BATCH * WORKGROUP>;
#if norm is defined
var<workgroup> partial_squares: array<f32, WORKGROUP>;
#endif

var<private> row_starts: array<u32, TILE_ROWS>;
var<private> column_starts: array<u32, SUMS>;
var<private> sums: array<vec4f, TILE_ROWS>;
var<private> squares: f32;

// How much of the quad at depth `k` exists.
fn count_from(k: u32) -> u32 {
    return select(min(params.depth - k, 4u), 4u, B_IN_CHUNKS || b_ALIGNED);
}

fn padded(values: vec4f, count: u32) -> vec4f {
    return select(vec4f(), values, vec4(0u, 1u, 2u, 3u) < vec4(count));
}

// A row's quad at depth `k`, with its norm's weight. Its squares count only when it `is_first_read`.
fn activations(start: u32, k: u32, is_first_read: bool) -> vec4f {
    let count = count_from(k);
    let plain = padded(a_along(start, k, count), count);
    squares = select(squares, add_dot(squares, plain, plain), is_first_read);
    return padded(weighted(plain, k, count), count);
}

fn load_weights(k: u32) -> array<vec4f, SUMS> {
    var weights: array<vec4f, SUMS>;
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        #for T in weights
        weights[T_FIRST_SUM + i] = padded(T_along(column_starts[T_FIRST_SUM + i], k, count_from(k)), count_from(k));
        #endfor
    }
    return weights;
}

fn add_quads(weights: array<vec4f, SUMS>, k: u32) {
    @unroll for (var row = 0u; row < TILE_ROWS; row++) {
        let a = activations(row_starts[row], k, true);
        @unroll for (var i = 0u; i < SUMS; i++) {
            sums[row][i] = add_dot(sums[row][i], a, weights[i]);
        }
    }
}

#for T in weights
const T_FIRST_SUM = COLUMNS * {{ loop.index0 }}u;

// One weight at a time, since the decoded chunks of both would take most of the registers.
fn T_add_chunks(k: u32) {
    var chunks: array<array<vec4f, 8>, COLUMNS>;
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        chunks[i] = T_run(column_starts[T_FIRST_SUM + i], k);
    }
    @unroll for (var quad = 0u; quad < select(0u, 8u, B_IN_CHUNKS); quad++) {
        @unroll for (var row = 0u; row < TILE_ROWS; row++) {
            let a = activations(row_starts[row], k + 4u * quad, T_FIRST_SUM == 0u);
            @unroll for (var i = 0u; i < COLUMNS; i++) {
                sums[row][T_FIRST_SUM + i] = add_dot(sums[row][T_FIRST_SUM + i], a, chunks[i][quad]);
            }
        }
    }
}
#endfor

fn walk_the_depth(member: u32) {
    var k = member * RUN;
    #if TILE_ROWS == 1 and b.aligned and not B_IN_CHUNKS
    // One quad of each column is too little in flight to keep a GPU's memory busy.
    for (; k + 3u * STRIDE < params.depth; k += 4u * STRIDE) {
        var weights: array<array<vec4f, SUMS>, 4>;
        @unroll for (var step = 0u; step < 4u; step++) {
            weights[step] = load_weights(k + step * STRIDE);
        }
        @unroll for (var step = 0u; step < 4u; step++) {
            add_quads(weights[step], k + step * STRIDE);
        }
    }
    #endif
    for (; k < params.depth; k += STRIDE) {
        #for T in weights if B_IN_CHUNKS
        T_add_chunks(k);
        #else
        add_quads(load_weights(k), k);
        #endfor
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = find_tile(params.first_group + group.x);
    let member = lane % TEAM;
    let column = tile.column + lane / TEAM * COLUMNS;
    @unroll for (var row = 0u; row < TILE_ROWS; row++) {
        row_starts[row] = a_line(tile, tile.row + row);
    }
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        #for T in weights
        column_starts[T_FIRST_SUM + i] = T_line(tile, column + i);
        #endfor
    }
    walk_the_depth(member);

    #if norm is defined
    partial_squares[lane] = squares;
    #endif
    @unroll for (var first = 0u; first < TILE_ROWS; first += BATCH) {
        if first > 0u {
            workgroupBarrier();
        }
        @unroll for (var row = 0u; row < BATCH; row++) {
            partial[row * WORKGROUP + lane] = sums[first + row];
        }
        workgroupBarrier();
        if member < BATCH {
            var total = vec4f();
            var total_squares = 0.0;
            for (var i = 0u; i < TEAM; i++) {
                total += partial[member * WORKGROUP + lane - member + i];
                #if norm is defined
                total_squares += partial_squares[lane + i];
                #endif
            }
            store(tile, tile.row + first + member, column, COLUMNS, total * norm_factor(tile, total_squares));
        }
    }
}
