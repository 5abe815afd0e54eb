// Attention for a few rows, which is bound by reading the keys and values. A workgroup owns ROWS rows, usually all the
// heads that share a KV head, and one part of the keys, which it reads once and straight into registers.
//
// Its invocations form teams of TEAM. A team takes four keys a step and keeps a softmax of its own, and its members
// share out the columns, so that neighbours read neighbouring quads. The teams are combined at the end.

#include "attention/common.wgsl"
#include "attention/cpu/prefetch.wgsl"

const TEAMS = WORKGROUP / TEAM;
const SUM_QUADS = VALUE_QUADS / TEAM;
// A row's softmax is kept by one member: member m has rows m, m + TEAM and so on.
const OWN_ROWS = (ROWS + TEAM - 1u) / TEAM;

var<workgroup> queries: array<vec4f, ROWS * HEAD_QUADS>;
// Each member's share of its team's products, and at the end each team's sums for one row.
var<workgroup> shares: array<vec4f, SHARE_QUADS>;
// These three are by team and then by row.
var<workgroup> weights: array<vec4f, TEAMS * ROWS>;
var<workgroup> factors: array<f32, TEAMS * ROWS>;
var<workgroup> totals: array<f32, TEAMS * ROWS>;

var<private> sums: array<array<vec4f, SUM_QUADS>, ROWS>;

// Leaves this member's share of each row's products with four keys in `shares`.
fn multiply_keys(starts: vec4u, lane: u32) {
    var products: array<vec4f, ROWS>;
    for (var first_quad = 0u; first_quad < HEAD_QUADS; first_quad += TEAM) {
        let quad = first_quad + lane % TEAM;
        let keys = transpose(k_patch(starts, quad));
        @unroll for (var r = 0u; r < ROWS; r++) {
            products[r] = add_product(products[r], keys, queries[r * HEAD_QUADS + quad]);
        }
    }
    @unroll for (var r = 0u; r < ROWS; r++) {
        shares[r * WORKGROUP + lane] = products[r];
    }
}

// Adds four values, by the team's `weights`, to `sums`.
fn multiply_values(starts: vec4u, lane: u32) {
    var own_weights: array<vec4f, ROWS>;
    var kept: array<f32, ROWS>;
    @unroll for (var r = 0u; r < ROWS; r++) {
        own_weights[r] = weights[lane / TEAM * ROWS + r];
        kept[r] = factors[lane / TEAM * ROWS + r];
    }
    @unroll for (var c = 0u; c < SUM_QUADS; c++) {
        let values = v_patch(starts, lane % TEAM + c * TEAM);
        @unroll for (var r = 0u; r < ROWS; r++) {
            sums[r][c] = add_product(sums[r][c] * kept[r], values, own_weights[r]);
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
            let kept = exp(factors[team * ROWS + r] - top);
            total += kept * totals[team * ROWS + r];
            combined += kept * shares[team * VALUE_QUADS + quad];
        }
        put_sums(row.at, quad, combined, finish_row(row.at, top, total, quad == 0u));
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let work = find_work(group.x);
    let member = lane % TEAM;
    let team = lane / TEAM;
    for (var place = lane; place < ROWS * HEAD_QUADS; place += WORKGROUP) {
        queries[place] = q_columns(q_start(find_row(work, place / HEAD_QUADS)), place % HEAD_QUADS);
    }
    var rows: array<Row, OWN_ROWS>;
    var softmaxes: array<Softmax, OWN_ROWS>;
    @unroll for (var i = 0u; i < OWN_ROWS; i++) {
        rows[i] = find_row(work, member + i * TEAM);
        softmaxes[i].top = LOWEST;
    }
    workgroupBarrier();

    for (var first_key = work.begin; first_key < work.end; first_key += KEYS) {
        #for T in [k, v] if PREFETCH
        for (var key = first_key; key < min(first_key + KEYS, work.end); key += 4u) {
            T_prefetch(work, key);
        }
        #endfor
        let key = first_key + 4u * team;
        let value_starts = v_starts(work, key);
        multiply_keys(k_starts(work, key), lane);
        workgroupBarrier();

        @unroll for (var i = 0u; i < OWN_ROWS; i++) {
            let r = member + i * TEAM;
            if r < ROWS {
                var products = vec4f();
                @unroll for (var other = 0u; other < TEAM; other++) {
                    products += shares[r * WORKGROUP + team * TEAM + (member + other) % TEAM];
                }
                softmaxes[i] = add_scores(softmaxes[i], to_scores(products, find_bias(rows[i], key)));
                weights[team * ROWS + r] = softmaxes[i].weights;
                factors[team * ROWS + r] = softmaxes[i].kept;
            }
        }
        workgroupBarrier();
        multiply_values(value_starts, lane);
    }

    if PREFETCH {
        sums[0][0] = after_prefetches(sums[0][0]);
    }
    workgroupBarrier();
    @unroll for (var i = 0u; i < OWN_ROWS; i++) {
        let r = member + i * TEAM;
        if r < ROWS {
            factors[team * ROWS + r] = softmaxes[i].top;
            totals[team * ROWS + r] = softmaxes[i].total;
        }
    }
    @unroll for (var r = 0u; r < ROWS; r++) {
        @unroll for (var c = 0u; c < SUM_QUADS; c++) {
            shares[team * VALUE_QUADS + member + c * TEAM] = sums[r][c];
        }
        workgroupBarrier();
        combine_teams(work, r, lane);
        workgroupBarrier();
    }
}
