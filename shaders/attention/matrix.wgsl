// FlashAttention on matrix units, for f16. A workgroup owns ROWS rows and walks their keys KEYS at a time.
//
// A cooperative matrix has no access to its elements, so both products land in workgroup memory, at most KEYS columns
// at a time. Subgroups take those columns SIDE at a time in turn and keep nothing between products, which is right for
// any number of subgroups. The softmax and the running sums are ordinary f32, with four invocations to a row.

enable f16;
enable wgpu_cooperative_matrix;

#include "attention/common.wgsl"
#include "attention/skipping.wgsl"

alias Left = coop_mat{{ SIDE }}x{{ SIDE }}<f16, A>;
alias Right = coop_mat{{ SIDE }}x{{ SIDE }}<f16, B>;
alias Sums = coop_mat{{ SIDE }}x{{ SIDE }}<f32, C>;

const SLICE_QUADS = KEYS / 4u;
// Rows have 16 spare bytes, which keeps them aligned and spreads them over the banks.
const QUERY_PITCH = 4u * HEAD_QUADS + 8u;
const HALF_PITCH = KEYS + 8u;
const PRODUCT_PITCH = KEYS + 4u;
// Weights are at most 1. This lifts the small ones clear of f16's subnormals.
const LIFT = 16384.0;

var<workgroup> queries: array<f16, ROWS * QUERY_PITCH>;
// A slice of the keys, and then of the values.
var<workgroup> staged: array<f16, KEYS * HALF_PITCH>;
var<workgroup> weights: array<f16, ROWS * HALF_PITCH>;
// The spare quad of each row is where its four invocations exchange figures.
var<workgroup> products: array<f32, ROWS * PRODUCT_PITCH>;
// Sums start from here, since Metal does not promise that a matrix's default value is zero.
var<workgroup> zeros: array<f32, SIDE * SIDE>;

#for T in [{"name": "queries"}, {"name": "staged"}, {"name": "weights"}]
fn T_put(first: u32, values: vec4f) {
    @unroll for (var i = 0u; i < 4u; i++) {
        T[first + i] = f16(values[i]);
    }
}
#endfor

fn product_quad(row: u32, quad: u32) -> vec4f {
    let first = row * PRODUCT_PITCH + 4u * quad;
    return vec4(products[first], products[first + 1u], products[first + 2u], products[first + 3u]);
}

#for T in [k, v]
// Fills `staged` with `quads` quads of each of the tile's keys or values.
fn T_stage(work: Work, key: u32, first_quad: u32, quads: u32, lane: u32) {
    workgroupBarrier();
    for (var first = 0u; first < KEYS * quads; first += WORKGROUP) {
        let line = (first + lane) / quads;
        let quad = (first + lane) % quads;
        staged_put(line * HALF_PITCH + 4u * quad, T_columns(T_start(work, key + line), first_quad + quad));
    }
    workgroupBarrier();
}
#endfor

// Each fragment is a variable of its own, since no back end promises arrays of them.
#set tops = range(0, ROWS, SIDE)

// Multiplies `depth` columns of the queries, from `first`, by the staged keys. The first slice sets `products`, and the
// others add to them.
#for name in ["set", "add"]
fn {{ name }}_products(first: u32, depth: u32, subgroup: u32, subgroups: u32) {
    for (var column = subgroup * SIDE; column < KEYS; column += subgroups * SIDE) {
        #for top in tops
            #if name == "add"
        var sums{{ top }} = coopLoadT<Sums>(&products[{{ top }}u * PRODUCT_PITCH + column], PRODUCT_PITCH);
            #else
        var sums{{ top }} = coopLoadT<Sums>(&zeros[0], SIDE);
            #endif
        #endfor
        for (var step = 0u; step < depth; step += SIDE) {
            let right = coopLoad<Right>(&staged[column * HALF_PITCH + step], HALF_PITCH);
            #for top in tops
            let left{{ top }} = coopLoadT<Left>(&queries[{{ top }}u * QUERY_PITCH + first + step], QUERY_PITCH);
            sums{{ top }} = coopMultiplyAdd(left{{ top }}, right, sums{{ top }});
            #endfor
        }
        #for top in tops
        coopStoreT(sums{{ top }}, &products[{{ top }}u * PRODUCT_PITCH + column], PRODUCT_PITCH);
        #endfor
    }
}
#endfor

// Sets `columns` columns of `products` to the weights times the staged values.
fn weigh_values(columns: u32, subgroup: u32, subgroups: u32) {
    for (var column = subgroup * SIDE; column < columns; column += subgroups * SIDE) {
        #for top in tops
        var sums{{ top }} = coopLoadT<Sums>(&zeros[0], SIDE);
        #endfor
        for (var step = 0u; step < KEYS; step += SIDE) {
            let right = coopLoadT<Right>(&staged[step * HALF_PITCH + column], HALF_PITCH);
            #for top in tops
            let left{{ top }} = coopLoadT<Left>(&weights[{{ top }}u * HALF_PITCH + step], HALF_PITCH);
            sums{{ top }} = coopMultiplyAdd(left{{ top }}, right, sums{{ top }});
            #endfor
        }
        #for top in tops
        coopStoreT(sums{{ top }}, &products[{{ top }}u * PRODUCT_PITCH + column], PRODUCT_PITCH);
        #endfor
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    let work = find_work(group.x);
    let down = lane / 4u;
    let across = lane % 4u;
    let row = find_row(work, down);
    for (var quad = across; quad < HEAD_QUADS; quad += 4u) {
        queries_put(down * QUERY_PITCH + 4u * quad, q_columns(q_start(row), quad));
    }
    for (var place = lane; place < SIDE * SIDE; place += WORKGROUP) {
        zeros[place] = 0.0;
    }
    var top = LOWEST;
    // Over this invocation's keys only, until the end.
    var total = 0.0;
    var sums: array<vec4f, VALUE_QUADS / 4u>;

    for (var key = work.begin; key < work.end; key += KEYS) {
        if is_hidden_tile(work, key, lane) {
            continue;
        }
        k_stage(work, key, 0u, min(HEAD_QUADS, SLICE_QUADS), lane);
        set_products(0u, 4u * min(HEAD_QUADS, SLICE_QUADS), subgroup, subgroups);
        @unroll for (var first = SLICE_QUADS; first < HEAD_QUADS; first += SLICE_QUADS) {
            const QUADS = min(HEAD_QUADS - first, SLICE_QUADS);
            k_stage(work, key, first, QUADS, lane);
            add_products(4u * first, 4u * QUADS, subgroup, subgroups);
        }
        workgroupBarrier();

        var highest = top;
        var scores: array<vec4f, SLICE_QUADS / 4u>;
        @unroll for (var s = 0u; s < SLICE_QUADS / 4u; s++) {
            scores[s] = to_scores(product_quad(down, across + 4u * s), find_bias(row, key + 4u * across + 16u * s));
            highest = max(highest, highest_of(scores[s]));
        }
        products[down * PRODUCT_PITCH + KEYS + across] = highest;
        workgroupBarrier();
        highest = highest_of(product_quad(down, SLICE_QUADS));
        let kept = exp(top - highest);
        top = highest;
        total *= kept;
        @unroll for (var s = 0u; s < SLICE_QUADS / 4u; s++) {
            let fresh = exp(scores[s] - top);
            total += sum_of(fresh);
            weights_put(down * HALF_PITCH + 4u * across + 16u * s, fresh * LIFT);
        }

        @unroll for (var first = 0u; first < VALUE_QUADS; first += SLICE_QUADS) {
            const QUADS = min(VALUE_QUADS - first, SLICE_QUADS);
            v_stage(work, key, first, QUADS, lane);
            weigh_values(4u * QUADS, subgroup, subgroups);
            workgroupBarrier();
            @unroll for (var quad = 0u; quad < QUADS; quad += 4u) {
                sums[(first + quad) / 4u] = sums[(first + quad) / 4u] * kept + product_quad(down, across + quad);
            }
        }
    }

    products[down * PRODUCT_PITCH + KEYS + across] = total;
    workgroupBarrier();
    total = sum_of(product_quad(down, SLICE_QUADS));
    if row.exists {
        let factor = finish_row(row.at, top, total, across == 0u);
        @unroll for (var quad = 0u; quad < VALUE_QUADS; quad += 4u) {
            put_sums(row.at, across + quad, sums[quad / 4u] / LIFT, factor);
        }
    }
}
