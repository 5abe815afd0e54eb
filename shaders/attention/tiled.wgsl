// FlashAttention on a GPU's ordinary arithmetic. A workgroup owns ROWS rows and walks their keys KEYS at a time.
//
// Its invocations form a grid, ACROSS wide. Each owns four rows, and of those a few quads of scores and a few quads of
// output columns, in registers. Keys go through workgroup memory HEAD_SLICE quads at a time, so any head size fits, and
// then the weights do. Neighbours want neighbouring quads of a value, so values are read where they lie. The queries stay
// in workgroup memory if they are RESIDENT, and else are read where they lie too.

#include "attention/common.wgsl"
#include "attention/skipping.wgsl"

const DOWN = WORKGROUP / ACROSS;
const SCORE_QUADS = KEYS / 4u / ACROSS;
const SUM_QUADS = VALUE_QUADS / ACROSS;
// The keys that the workgroup stages at once, and the times that it does so for a slice.
const KEYS_A_ROUND = WORKGROUP / HEAD_SLICE;
const ROUNDS = KEYS / KEYS_A_ROUND;

// Rows have a spare quad, which puts those that neighbours read in different banks.
const QUERY_PITCH = HEAD_QUADS + 1u;
const KEY_PITCH = HEAD_SLICE + 1u;
const WEIGHT_PITCH = KEYS / 4u + 1u;

var<workgroup> queries: array<vec4f, select(1u, ROWS * QUERY_PITCH, RESIDENT)>;
// A slice of the keys, and then the weights.
var<workgroup> tile: array<vec4f, max(KEYS * KEY_PITCH, ROWS * WEIGHT_PITCH)>;
// One figure for each of an invocation's four rows.
var<workgroup> exchange: array<vec4f, WORKGROUP>;

// With HAS_SPARE_REGISTERS, the next slice waits here while the staged one is multiplied.
var<private> fetched: array<k_Packed, ROUNDS>;
var<private> scores: array<array<vec4f, SCORE_QUADS>, 4>;
var<private> sums: array<array<vec4f, SUM_QUADS>, 4>;

fn own_row(work: Work, lane: u32, r: u32) -> Row {
    return find_row(work, lane / ACROSS + r * DOWN);
}

// The first keys of all quads come first, then the second ones, so that neighbours read neighbouring lines.
fn fetch_keys(work: Work, first_key: u32, first_quad: u32, lane: u32) {
    @unroll for (var round = 0u; round < ROUNDS; round++) {
        let line = lane / HEAD_SLICE + round * KEYS_A_ROUND;
        let key = first_key + line % (KEYS / 4u) * 4u + line / (KEYS / 4u);
        fetched[round] = k_fetch_columns(k_start(work, key), first_quad + lane % HEAD_SLICE);
    }
}

fn stage_keys(first_quad: u32, lane: u32) {
    // Constants are added last, so that all the stores share one register for their address.
    let own = lane / HEAD_SLICE * KEY_PITCH + lane % HEAD_SLICE;
    @unroll for (var round = 0u; round < ROUNDS; round++) {
        tile[own + round * KEYS_A_ROUND * KEY_PITCH] = k_decode_columns(fetched[round], first_quad + lane % HEAD_SLICE);
    }
}

fn four_quads(first: u32, step: u32) -> mat4x4f {
    return mat4x4(tile[first], tile[first + step], tile[first + 2u * step], tile[first + 3u * step]);
}

// The same quad of each of the invocation's queries, which begin at `starts`.
fn own_queries(starts: vec4u, lane: u32, quad: u32) -> mat4x4f {
    if !RESIDENT {
        return q_patch(starts, quad);
    }
    const STEP = DOWN * QUERY_PITCH;
    let first = lane / ACROSS * QUERY_PITCH + quad;
    return mat4x4(queries[first], queries[first + STEP], queries[first + 2u * STEP], queries[first + 3u * STEP]);
}

// Sets `scores` to the products of the invocation's queries with its share of the keys from `key`.
fn multiply_keys(work: Work, query_starts: vec4u, key: u32, lane: u32) {
    scores = array<array<vec4f, SCORE_QUADS>, 4>();
    if HAS_SPARE_REGISTERS {
        fetch_keys(work, key, 0u, lane);
    }
    for (var first_quad = 0u; first_quad < HEAD_QUADS; first_quad += HEAD_SLICE) {
        if !HAS_SPARE_REGISTERS {
            fetch_keys(work, key, first_quad, lane);
        }
        workgroupBarrier();
        stage_keys(first_quad, lane);
        workgroupBarrier();
        if HAS_SPARE_REGISTERS & (first_quad + HEAD_SLICE < HEAD_QUADS) {
            fetch_keys(work, key, first_quad + HEAD_SLICE, lane);
        }
        // A compiler that can count these rounds unrolls them and loads far ahead, which takes registers.
        let first_round = select(key, 0u, HAS_SPARE_REGISTERS);
        for (var round = first_round; round < first_round + HEAD_SLICE; round++) {
            let quad = round - first_round;
            let rows = own_queries(query_starts, lane, first_quad + quad);
            @unroll for (var s = 0u; s < SCORE_QUADS; s++) {
                let keys = transpose(four_quads((lane % ACROSS + s * ACROSS) * KEY_PITCH + quad, KEYS / 4u * KEY_PITCH));
                @unroll for (var r = 0u; r < 4u; r++) {
                    scores[r][s] = add_product(scores[r][s], keys, rows[r]);
                }
            }
        }
    }
}

// Turns the products in `scores` into scores, and gives the highest of each row.
fn score(work: Work, key: u32, lane: u32) -> vec4f {
    var highest = vec4(LOWEST);
    let is_plain = is_unmasked(work, key);
    @unroll for (var r = 0u; r < 4u; r++) {
        @unroll for (var s = 0u; s < SCORE_QUADS; s++) {
            if is_plain {
                scores[r][s] = to_scores(scores[r][s], vec4f());
            } else {
                scores[r][s] = to_scores(scores[r][s], find_bias(own_row(work, lane, r), key + 4u * (lane % ACROSS + s * ACROSS)));
            }
            highest[r] = max(highest[r], highest_of(scores[r][s]));
        }
    }
    return highest;
}

// Adds the values from `key`, by the weights that are in `tile`, to `sums`.
fn multiply_values(work: Work, key: u32, lane: u32) {
    for (var quad = 0u; quad < min((work.end - key + 3u) / 4u, KEYS / 4u); quad++) {
        let weights = four_quads(lane / ACROSS * WEIGHT_PITCH + quad, DOWN * WEIGHT_PITCH);
        let starts = v_starts(work, key + 4u * quad);
        @unroll for (var c = 0u; c < SUM_QUADS; c++) {
            let values = v_patch(starts, lane % ACROSS + c * ACROSS);
            @unroll for (var r = 0u; r < 4u; r++) {
                sums[r][c] = add_product(sums[r][c], values, weights[r]);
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
    var query_starts: vec4u;
    @unroll for (var r = 0u; r < 4u; r++) {
        query_starts[r] = q_start(own_row(work, lane, r));
    }
    // Any invocation stages any row. If it found its own rows here, it would hold them in registers to the end.
    for (var place = lane; RESIDENT & (place < ROWS * HEAD_QUADS); place += WORKGROUP) {
        let row = place / HEAD_QUADS;
        queries[row * QUERY_PITCH + place % HEAD_QUADS] = q_columns(q_start(find_row(work, row)), place % HEAD_QUADS);
    }

    for (var key = work.begin; key < work.end; key += KEYS) {
        if is_hidden_tile(work, key, lane) {
            continue;
        }
        multiply_keys(work, query_starts, key, lane);
        var highest = max(top, score(work, key, lane));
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
        workgroupBarrier();
        multiply_values(work, key, lane);
    }

    exchange[lane] = total;
    workgroupBarrier();
    total = vec4f();
    @unroll for (var other = 0u; other < ACROSS; other++) {
        total += exchange[lane - across + other];
    }
    @unroll for (var r = 0u; r < 4u; r++) {
        let row = own_row(work, lane, r);
        if row.exists {
            let factor = finish_row(row.at, top[r], total[r], across == 0u);
            @unroll for (var c = 0u; c < SUM_QUADS; c++) {
                put_sums(row.at, across + c * ACROSS, sums[r][c], factor);
            }
        }
    }
}
