// GEMV: one row, or a few, times weights that are stored along the depth, as in a model's layer. A team of invocations
// owns TILE_ROWS x COLUMNS outputs and walks the depth together, so each weight is read once. In a step, each member
// takes one span of each column.
//
// All teams need the same values of `a`. So the workgroup stages each step of them once, in the order that members read
// them, and applies the norm's weight as it does. The teams' sums meet in the same memory at the end.

#include "matmul/product.wgsl"
#include "matmul/load/norm.wgsl"

const TEAMS = WORKGROUP / TEAM;
// A spare element after each team's sums puts neighbours in different banks, as one after each span does.
const TEAM_PITCH = TEAM + 1u;
const IS_UNBRANCHED = HAS_SPARE_REGISTERS && TILE_ROWS == 1u;

var<workgroup> staged: array<vec4f, STAGED_QUADS>;
var<workgroup> staged_squares: array<f32, select(1u, TILE_ROWS * TEAMS * TEAM_PITCH, HAS_NORM)>;

var<private> sums: array<vec4f, TILE_ROWS>;
// Of the values that this invocation has staged.
var<private> squares: array<f32, TILE_ROWS>;

fn add_dots(sum: f32, a: mat4x4f, b: mat4x4f) -> f32 {
    return add_dot(add_dot(add_dot(add_dot(sum, a[0], b[0]), a[1], b[1]), a[2], b[2]), a[3], b[3]);
}

// `earlier`, with each column's quad of `weights` times `a` added to its first COLUMNS.
fn add_quads(earlier: vec4f, a: vec4f, weights: array<vec4f, COLUMNS>) -> vec4f {
    var own = earlier;
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        own[i] = add_dot(own[i], a, weights[i]);
    }
    return own;
}

#for T in [b, c, b1, b2] | select("defined")
    #include "matmul/load/" ~ ("block" if T.bits == 0 else "plain") ~ "_spans.wgsl"
var<private> T_spans: array<T_Span, COLUMNS>;
var<private> T_origins: array<u32, COLUMNS>;

fn T_find_columns(tile: Tile, column: u32) {
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        T_origins[i] = T_span_origin(T_line(tile, column + i));
    }
}

fn T_fetch_spans(k: u32, member: u32) {
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        T_spans[i] = T_span_at(T_origins[i], k, member);
    }
}

// One quad of a slice of each column, dequantised.
fn T_span_quads(slice: u32, quad: u32) -> array<vec4f, COLUMNS> {
    var quads: array<vec4f, COLUMNS>;
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        quads[i] = T_slice_values(T_spans[i][slice])[quad];
    }
    return quads;
}
#endfor

#for T in [b, b1, b2] | select("defined")
const T_STEP_QUADS = TEAM * T_SPAN_QUADS;
const T_SPAN_PITCH = T_SPAN_QUADS + 1u;

// `own` is the depth within a step, and the place in `staged`, of the first quad that the invocation stages.
fn T_stage(tile: Tile, lane: u32, own: vec2u, k: u32) {
    @unroll for (var first = 0u; first < TEAM; first += WORKGROUP / T_SPAN_QUADS) {
        if (T_STEP_QUADS >= WORKGROUP) | (lane < T_STEP_QUADS) {
            let depth = k + own.x + T_span_depth(first, 0u);
            let factors = norm_weights(quad_for(depth).x, quad_for(depth).y);
            @unroll for (var row = 0u; row < TILE_ROWS; row++) {
                let values = a_padded(a_line(tile, tile.row + row), depth);
                squares[row] = add_dot(squares[row], values, values);
                staged[own.y + (first + row * TEAM) * T_SPAN_PITCH] = values * factors;
            }
        }
    }
}

// Adds one slice of the member's spans to the sums of all rows.
fn T_multiply(member: u32, slice: u32) {
    let own = member * T_SPAN_PITCH;
    @unroll for (var row = 0u; row < select(0u, TILE_ROWS, TILE_ROWS <= 2u); row++) {
        let first = own + (row * TEAM * T_SPAN_PITCH + 4u * slice);
        let a = mat4x4(staged[first], staged[first + 1u], staged[first + 2u], staged[first + 3u]);
        sums[row] = T_add_slices(sums[row], slice, a);
        #if c is defined
        sums[row] = c_add_slices(sums[row].zwxy, slice, a).zwxy;
        #endif
    }
    // More rows repay dequantising, which they share. A quad at a time, it takes few registers.
    @unroll for (var quad = 0u; quad < select(4u, 0u, TILE_ROWS <= 2u); quad++) {
        let weights = T_span_quads(slice, quad);
        #if c is defined
        let gates = c_span_quads(slice, quad);
        #endif
        @unroll for (var row = 0u; row < TILE_ROWS; row++) {
            let a = staged[own + (row * TEAM * T_SPAN_PITCH + 4u * slice + quad)];
            sums[row] = add_quads(sums[row], a, weights);
            #if c is defined
            sums[row] = add_quads(sums[row].zwxy, a, gates).zwxy;
            #endif
        }
    }
}

fn T_walk(tile: Tile, lane: u32) {
    let member = lane % TEAM;
    let column = tile.column + lane / TEAM * COLUMNS;
    // Mesa's compilers move nothing out of a loop.
    let own = vec2(T_span_depth(lane / T_SPAN_QUADS, lane % T_SPAN_QUADS), lane + lane / T_SPAN_QUADS);
    T_find_columns(tile, column);
    #if c is defined
    c_find_columns(tile, column);
    #endif
    for (var k = 0u; k < depth_of(tile); k += 4u * T_STEP_QUADS) {
        // The weights are on their way while `a` is staged, unless registers are too few for both.
        if SAVES_REGISTERS {
            T_stage(tile, lane, own, k);
        }
        T_fetch_spans(k, member);
        #if c is defined
        c_fetch_spans(k, member);
        #endif
        if !SAVES_REGISTERS {
            T_stage(tile, lane, own, k);
        }
        workgroupBarrier();
        @unroll for (var slice = 0u; slice < T_SPAN_QUADS / 4u; slice++) {
            // A branch for each slice keeps a compiler from loading them all at once, but lets it put the weights' loads
            // off until here. Without one, the zeros of `a` beyond the end make the spans there harmless.
            if IS_UNBRANCHED | (T_has_span(k, member) & (!SAVES_REGISTERS | (k + slice < params.depth))) {
                T_multiply(member, slice);
            }
        }
        workgroupBarrier();
    }
}
#endfor

// One invocation for each row of each team adds up the members' sums, and stores them.
fn finish(tile: Tile, lane: u32) {
    @unroll for (var row = 0u; row < TILE_ROWS; row++) {
        let place = lane / TEAM * TEAM_PITCH + lane % TEAM + row * TEAMS * TEAM_PITCH;
        staged[place] = sums[row];
        if HAS_NORM {
            staged_squares[place] = squares[row];
        }
    }
    workgroupBarrier();

    let row = lane / TEAMS;
    let own = lane * TEAM_PITCH;
    var total = vec4f();
    if row < TILE_ROWS {
        var team_squares = 0.0;
        for (var member = 0u; member < TEAM; member++) {
            total += staged[own + member];
            if HAS_NORM {
                team_squares += staged_squares[own + member];
            }
        }
        if HAS_NORM {
            staged_squares[own + TEAM] = team_squares;
        }
    }
    workgroupBarrier();
    if row < TILE_ROWS {
        var row_squares = 0.0;
        for (var team = 0u; HAS_NORM & (team < TEAMS); team++) {
            row_squares += staged_squares[(row * TEAMS + team) * TEAM_PITCH + TEAM];
        }
        let factor = norm_factor(a_line(tile, tile.row + row), row_squares);
        store(tile, tile.row + row, tile.column + lane % TEAMS * COLUMNS, COLUMNS, total * factor);
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var tile = find_tile(params.first_group + group.x);
    // A weight beside `b` has the result's columns from its own first, so its start is moved back by that many.
    #for T in [b2, b1] | select("defined")
    if tile.column >= params.T_first_column {
        tile.T -= params.T_first_column * T_line_step();
        T_walk(tile, lane);
    } else
    #endfor
    {
        b_walk(tile, lane);
    }
    finish(tile, lane);
}
