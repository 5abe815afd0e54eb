// FlashAttention on a GPU's ordinary arithmetic. A workgroup owns ROWS rows and walks their keys KEYS at a time.
//
// Its invocations form a grid, ACROSS wide. Each owns four rows, and of those a few quads of scores and a few quads of
// output columns, in registers. Both products go through workgroup memory a slice at a time, so any head size fits:
// first HEAD_SLICE quads of the queries and keys, and then the weights with VALUE_SLICE rows of values.

#include "attention/common.wgsl"
#include "attention/skipping.wgsl"

const DOWN = WORKGROUP / ACROSS;
const SCORE_QUADS = KEYS / 4u / ACROSS;
const SUM_QUADS = VALUE_QUADS / ACROSS;

// Rows of `tile` have a spare quad, which puts those that neighbours read in different banks.
const HEAD_PITCH = HEAD_SLICE + 1u;
const WEIGHT_PITCH = KEYS / 4u + 1u;
const KEYS_AT = ROWS * HEAD_PITCH;
const VALUES_AT = ROWS * WEIGHT_PITCH;

var<workgroup> tile: array<vec4f, TILE_QUADS>;
// One figure for each of an invocation's four rows.
var<workgroup> exchange: array<vec4f, WORKGROUP>;

var<private> scores: array<array<vec4f, SCORE_QUADS>, 4>;
var<private> sums: array<array<vec4f, SUM_QUADS>, 4>;

fn stage_queries_and_keys(work: Work, first_key: u32, first_quad: u32, lane: u32) {
    let line = lane / HEAD_SLICE;
    let quad = lane % HEAD_SLICE;
    // Constants are added last, so that all the stores share one register for their address.
    let own = line * HEAD_PITCH + quad;
    @unroll for (var first = 0u; first < ROWS; first += WORKGROUP / HEAD_SLICE) {
        tile[own + first * HEAD_PITCH] = q_columns(q_start(find_row(work, line + first)), first_quad + quad);
    }
    // The first keys of all quads come first, then the second ones, so that neighbours read neighbouring lines.
    @unroll for (var first = 0u; first < KEYS; first += WORKGROUP / HEAD_SLICE) {
        let place = line + first;
        let key = first_key + place % (KEYS / 4u) * 4u + place / (KEYS / 4u);
        tile[own + (KEYS_AT + first * HEAD_PITCH)] = k_columns(k_start(work, key), first_quad + quad);
    }
}

fn stage_values(work: Work, first_key: u32, lane: u32) {
    @unroll for (var first = 0u; first < VALUE_SLICE * VALUE_QUADS; first += WORKGROUP) {
        let place = lane + first;
        if place < VALUE_SLICE * VALUE_QUADS {
            let start = v_start(work, first_key + place / VALUE_QUADS);
            tile[lane + (VALUES_AT + first)] = v_columns(start, place % VALUE_QUADS);
        }
    }
}

fn four_quads(first: u32, step: u32) -> mat4x4f {
    return mat4x4(tile[first], tile[first + step], tile[first + 2u * step], tile[first + 3u * step]);
}

// The same quad of each of the invocation's rows.
fn own_quads(down: u32, pitch: u32, quad: u32) -> mat4x4f {
    return four_quads(down * pitch + quad, DOWN * pitch);
}

// Sets `scores` to the products of the invocation's queries with its share of the keys from `key`.
fn multiply_keys(work: Work, key: u32, lane: u32) {
    scores = array<array<vec4f, SCORE_QUADS>, 4>();
    for (var first_quad = 0u; first_quad < HEAD_QUADS; first_quad += HEAD_SLICE) {
        workgroupBarrier();
        stage_queries_and_keys(work, key, first_quad, lane);
        workgroupBarrier();
        for (var quad = 0u; quad < HEAD_SLICE; quad++) {
            let queries = own_quads(lane / ACROSS, HEAD_PITCH, quad);
            @unroll for (var s = 0u; s < SCORE_QUADS; s++) {
                let first = KEYS_AT + (lane % ACROSS + s * ACROSS) * HEAD_PITCH + quad;
                let keys = transpose(four_quads(first, KEYS / 4u * HEAD_PITCH));
                @unroll for (var r = 0u; r < 4u; r++) {
                    scores[r][s] = add_product(scores[r][s], keys, queries[r]);
                }
            }
        }
    }
}

// Adds the values from `key`, by the weights that are in `tile`, to `sums`.
fn multiply_values(work: Work, key: u32, lane: u32) {
    for (var first = 0u; first < min(work.end - key, KEYS); first += VALUE_SLICE) {
        workgroupBarrier();
        stage_values(work, key + first, lane);
        workgroupBarrier();
        for (var quad = 0u; quad < VALUE_SLICE / 4u; quad++) {
            let weights = own_quads(lane / ACROSS, WEIGHT_PITCH, first / 4u + quad);
            @unroll for (var c = 0u; c < SUM_QUADS; c++) {
                let values = four_quads(VALUES_AT + quad * (4u * VALUE_QUADS) + lane % ACROSS + c * ACROSS, VALUE_QUADS);
                @unroll for (var r = 0u; r < 4u; r++) {
                    sums[r][c] = add_product(sums[r][c], values, weights[r]);
                }
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let work = find_work(group.x);
    let across = lane % ACROSS;
    let down = lane / ACROSS;
    var top = vec4(LOWEST);
    // Over this invocation's keys only, until the end.
    var total = vec4f();
    var rows: array<Row, 4>;
    @unroll for (var r = 0u; r < 4u; r++) {
        rows[r] = find_row(work, down + r * DOWN);
    }

    for (var key = work.begin; key < work.end; key += KEYS) {
        if is_hidden_tile(work, key, lane) {
            continue;
        }
        multiply_keys(work, key, lane);

        var highest = top;
        @unroll for (var r = 0u; r < 4u; r++) {
            @unroll for (var s = 0u; s < SCORE_QUADS; s++) {
                scores[r][s] = to_scores(scores[r][s], find_bias(rows[r], key + 4u * (across + s * ACROSS)));
                highest[r] = max(highest[r], highest_of(scores[r][s]));
            }
        }
        exchange[lane] = highest;
        workgroupBarrier();
        @unroll for (var other = 0u; other < ACROSS; other++) {
            highest = max(highest, exchange[lane - across + other]);
        }
        let kept = exp(top - highest);
        top = highest;
        total *= kept;
        @unroll for (var r = 0u; r < 4u; r++) {
            @unroll for (var s = 0u; s < SCORE_QUADS; s++) {
                let weights = exp(scores[r][s] - top[r]);
                total[r] += sum_of(weights);
                tile[down * WEIGHT_PITCH + across + (r * DOWN * WEIGHT_PITCH + s * ACROSS)] = weights;
            }
            @unroll for (var c = 0u; c < SUM_QUADS; c++) {
                sums[r][c] *= kept[r];
            }
        }
        multiply_values(work, key, lane);
    }

    exchange[lane] = total;
    workgroupBarrier();
    total = vec4f();
    @unroll for (var other = 0u; other < ACROSS; other++) {
        total += exchange[lane - across + other];
    }
    @unroll for (var r = 0u; r < 4u; r++) {
        if rows[r].exists {
            let factor = finish_row(rows[r].at, top[r], total[r], across == 0u);
            @unroll for (var c = 0u; c < SUM_QUADS; c++) {
                put_sums(rows[r].at, across + c * ACROSS, sums[r][c], factor);
            }
        }
    }
}
