// Attention for a few rows, on a driver that runs on the CPU. A workgroup is one subgroup, and owns ROWS rows and one
// part of the keys, which it reads in order, four a step. Its lanes share out the columns, and each keeps the whole
// softmax. So there is no barrier, and the loop is short enough for a processor to keep its instructions decoded.

#include "attention/common.wgsl"
#include "attention/cpu/prefetch.wgsl"

const HEAD_TURNS = HEAD_QUADS / WORKGROUP;
const VALUE_TURNS = VALUE_QUADS / WORKGROUP;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let work = find_work(group.x);
    var rows: array<Row, ROWS>;
    var softmaxes: array<Softmax, ROWS>;
    var queries: array<array<vec4f, HEAD_TURNS>, ROWS>;
    var sums: array<array<vec4f, VALUE_TURNS>, ROWS>;
    @unroll for (var r = 0u; r < ROWS; r++) {
        rows[r] = find_row(work, r);
        softmaxes[r].top = LOWEST;
        @unroll for (var c = 0u; c < HEAD_TURNS; c++) {
            queries[r][c] = q_columns(q_start(rows[r]), lane + c * WORKGROUP);
        }
    }

    for (var key = work.begin; key < work.end; key += 4u) {
        k_prefetch(work, key);
        v_prefetch(work, key);
        // Key by key, which is their order in memory.
        var keys: array<mat4x4f, HEAD_TURNS>;
        var values: array<mat4x4f, VALUE_TURNS>;
        @unroll for (var i = 0u; i < 4u; i++) {
            @unroll for (var c = 0u; c < HEAD_TURNS; c++) {
                keys[c][i] = k_columns(k_start(work, key + i), lane + c * WORKGROUP);
            }
        }
        @unroll for (var i = 0u; i < 4u; i++) {
            @unroll for (var c = 0u; c < VALUE_TURNS; c++) {
                values[c][i] = v_columns(v_start(work, key + i), lane + c * WORKGROUP);
            }
        }
        @unroll for (var r = 0u; r < ROWS; r++) {
            var products = vec4f();
            @unroll for (var c = 0u; c < HEAD_TURNS; c++) {
                products = add_product(products, transpose(keys[c]), queries[r][c]);
            }
            softmaxes[r] = add_scores(softmaxes[r], to_scores(subgroupAdd(products), find_bias(rows[r], key)));
            @unroll for (var c = 0u; c < VALUE_TURNS; c++) {
                sums[r][c] = add_product(sums[r][c] * softmaxes[r].kept, values[c], softmaxes[r].weights);
            }
        }
    }

    if PREFETCH {
        sums[0][0] = after_prefetches(sums[0][0]);
    }
    @unroll for (var r = 0u; r < ROWS; r++) {
        if rows[r].exists {
            let factor = finish_row(rows[r].at, softmaxes[r].top, softmaxes[r].total, lane == 0u);
            @unroll for (var c = 0u; c < VALUE_TURNS; c++) {
                put_sums(rows[r].at, lane + c * WORKGROUP, sums[r][c], factor);
            }
        }
    }
}
