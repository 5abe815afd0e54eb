// FlashAttention for a driver that runs on the CPU, where a load at an address that differs between lanes is costly and
// one that all lanes share is cheap. An invocation owns a few whole rows, with their queries and sums in variables, and
// all read the same four keys and values a step, straight from their buffers. There is no workgroup memory or barrier.
//
// A load or store that differs between lanes is also hundreds of instructions to compile, so those are in loops.

#include "attention/common.wgsl"

const OWN_ROWS = ROWS / WORKGROUP;

var<private> queries: array<array<vec4f, HEAD_QUADS>, OWN_ROWS>;
var<private> softmaxes: array<Softmax, OWN_ROWS>;
var<private> sums: array<array<vec4f, VALUE_QUADS>, OWN_ROWS>;

fn multiply_keys(starts: vec4u) -> array<vec4f, OWN_ROWS> {
    var products: array<vec4f, OWN_ROWS>;
    @unroll for (var c = 0u; c < HEAD_QUADS; c++) {
        let keys = transpose(k_patch(starts, c));
        @unroll for (var r = 0u; r < OWN_ROWS; r++) {
            products[r] = add_product(products[r], keys, queries[r][c]);
        }
    }
    return products;
}

fn multiply_values(starts: vec4u) {
    @unroll for (var c = 0u; c < VALUE_QUADS; c++) {
        // Each test is true. As in matmul/cpu/direct.wgsl, a branch keeps its sums in registers.
        if params.rows != 0xffffffffu - c {
            let values = v_patch(starts, c);
            @unroll for (var r = 0u; r < OWN_ROWS; r++) {
                sums[r][c] = add_product(sums[r][c] * softmaxes[r].kept, values, softmaxes[r].weights);
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let work = find_work(group.x);
    let rows_each = (min(ROWS, params.rows - work.first_row) + WORKGROUP - 1u) / WORKGROUP;
    var rows: array<Row, OWN_ROWS>;
    @unroll for (var r = 0u; r < OWN_ROWS; r++) {
        rows[r] = find_row(work, lane + r * WORKGROUP);
        softmaxes[r].top = LOWEST;
    }
    for (var own = 0u; own < rows_each; own++) {
        let start = q_start(find_row(work, lane + own * WORKGROUP));
        @unroll for (var c = 0u; c < HEAD_QUADS; c++) {
            let loaded = q_columns(start, c);
            @unroll for (var r = 0u; r < OWN_ROWS; r++) {
                queries[r][c] = select(queries[r][c], loaded, own == r);
            }
        }
    }

    for (var key = work.begin; key < work.end; key += 4u) {
        var biases: array<vec4f, OWN_ROWS>;
        var sees_any = {{ "false" if mask is defined else "true" }};
        @unroll for (var r = 0u; r < OWN_ROWS; r++) {
            biases[r] = find_bias(rows[r], key);
            sees_any |= any(biases[r] != vec4(HIDDEN));
        }
        // Not `continue`, after which a compiler no longer knows that all lanes are at the same key.
        if sees_any {
            let products = multiply_keys(k_starts(work, key));
            @unroll for (var r = 0u; r < OWN_ROWS; r++) {
                softmaxes[r] = add_scores(softmaxes[r], to_scores(products[r], biases[r]));
            }
            multiply_values(v_starts(work, key));
        }
    }

    for (var own = 0u; own < rows_each; own++) {
        let row = find_row(work, lane + own * WORKGROUP);
        if row.exists {
            var softmax = vec2(softmaxes[0].top, softmaxes[0].total);
            @unroll for (var r = 1u; r < OWN_ROWS; r++) {
                softmax = select(softmax, vec2(softmaxes[r].top, softmaxes[r].total), own == r);
            }
            let factor = finish_row(row.at, softmax.x, softmax.y, true);
            @unroll for (var c = 0u; c < VALUE_QUADS; c++) {
                var chosen = sums[0][c];
                @unroll for (var r = 1u; r < OWN_ROWS; r++) {
                    chosen = select(chosen, sums[r][c], own == r);
                }
                put_sums(row.at, c, chosen, factor);
            }
        }
    }
}
