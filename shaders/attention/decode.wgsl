// Attention for a few rows, which is bound by reading the keys and values. A workgroup owns ROWS rows, usually all the
// heads that share a KV head, and one part of the keys, which it reads once and straight into registers.
//
// Its invocations form teams of TEAM. A team takes four keys a step and keeps a softmax of its own, and its members
// share out the columns, so that neighbours read neighbouring quads. The teams are combined at the end.
//
// A file under decode/ says how the members' shares of a product meet. It has the entry point, which calls `attend`, and:
//
//   start_softmaxes(work, lane)
//   weigh(products, key, lane)    takes this member's shares of each row's products, and sets `weights` and `kept`
//   put_softmaxes(lane)           leaves each row's top in `factors`, and its total in `totals`

#include "attention/common.wgsl"
#include "attention/cpu/prefetch.wgsl"
#include "attention/decode/" ~ ("shuffles" if SHUFFLES else "memory") ~ ".wgsl"

const TEAMS = WORKGROUP / TEAM;
const SUM_QUADS = VALUE_QUADS / TEAM;

var<workgroup> queries: array<vec4f, ROWS * HEAD_QUADS>;
// At the end, each team's sums for one row.
var<workgroup> shares: array<vec4f, SHARE_QUADS>;
// These two are by team and then by row.
var<workgroup> factors: array<f32, TEAMS * ROWS>;
var<workgroup> totals: array<f32, TEAMS * ROWS>;

// For each row, the weights of the team's four keys, and the factor that brings the earlier sums to their scale.
var<private> weights: array<vec4f, ROWS>;
var<private> kept: array<f32, ROWS>;
var<private> sums: array<array<vec4f, SUM_QUADS>, ROWS>;

// This member's share of each row's products with four keys.
fn multiply_keys(starts: vec4u, lane: u32) -> array<vec4f, ROWS> {
    var products: array<vec4f, ROWS>;
    for (var first_quad = 0u; first_quad < HEAD_QUADS; first_quad += TEAM) {
        let quad = first_quad + lane % TEAM;
        let keys = transpose(k_patch(starts, quad));
        @unroll for (var r = 0u; r < ROWS; r++) {
            products[r] = add_product(products[r], keys, queries[r * HEAD_QUADS + quad]);
        }
    }
    return products;
}

fn add_keys(work: Work, key: u32, lane: u32) {
    // A GPU asks for the first values along with the keys, so that a step waits for memory once.
    const EARLY = select(0u, min(SUM_QUADS, 2u), TEAM > 1u);
    let starts = v_starts(work, key);
    var early: array<array<v_Packed, 4>, max(EARLY, 1u)>;
    @unroll for (var i = 0u; i < 4u * EARLY; i++) {
        early[i / 4u][i % 4u] = v_fetch_columns(starts[i % 4u], lane % TEAM + i / 4u * TEAM);
    }
    weigh(multiply_keys(k_starts(work, key), lane), key, lane);
    @unroll for (var c = 0u; c < SUM_QUADS; c++) {
        let quad = lane % TEAM + c * TEAM;
        var values: mat4x4f;
        if c < EARLY {
            let packed = early[c % max(EARLY, 1u)];
            values = mat4x4(
                v_decode_columns(packed[0], quad), v_decode_columns(packed[1], quad),
                v_decode_columns(packed[2], quad), v_decode_columns(packed[3], quad),
            );
        } else {
            values = v_patch(starts, quad);
        }
        @unroll for (var r = 0u; r < ROWS; r++) {
            sums[r][c] = add_product(sums[r][c] * kept[r], values, weights[r]);
        }
    }
}

// Writes the sums in `shares` for row `r`, once `factors` holds each team's top.
fn combine_teams(work: Work, r: u32, lane: u32) {
    var top = LOWEST;
    for (var team = 0u; team < TEAMS; team++) {
        top = max(top, factors[team * ROWS + r]);
    }
    let row = find_row(work, r);
    for (var quad = lane; quad < VALUE_QUADS && row.exists; quad += WORKGROUP) {
        var total = 0.0;
        var combined = vec4f();
        for (var team = 0u; team < TEAMS; team++) {
            let share = exp(factors[team * ROWS + r] - top);
            total += share * totals[team * ROWS + r];
            combined += share * shares[team * VALUE_QUADS + quad];
        }
        put_sums(row.at, quad, combined, finish_row(row.at, top, total, quad == 0u));
    }
}

fn attend(group: u32, lane: u32) {
    let work = find_work(group);
    for (var place = lane; place < ROWS * HEAD_QUADS; place += WORKGROUP) {
        queries[place] = q_columns(q_start(find_row(work, place / HEAD_QUADS)), place % HEAD_QUADS);
    }
    start_softmaxes(work, lane);
    workgroupBarrier();

    for (var first_key = work.begin; first_key < work.end; first_key += KEYS) {
        #for T in [k, v] if PREFETCH
        for (var key = first_key; key < min(first_key + KEYS, work.end); key += 4u) {
            T_prefetch(work, key);
        }
        #endfor
        add_keys(work, first_key + 4u * (lane / TEAM), lane);
    }

    if PREFETCH {
        sums[0][0] = after_prefetches(sums[0][0]);
    }
    workgroupBarrier();
    put_softmaxes(lane);
    @unroll for (var r = 0u; r < ROWS; r++) {
        @unroll for (var c = 0u; c < SUM_QUADS; c++) {
            shares[lane / TEAM * VALUE_QUADS + lane % TEAM + c * TEAM] = sums[r][c];
        }
        workgroupBarrier();
        combine_teams(work, r, lane);
        workgroupBarrier();
    }
}
