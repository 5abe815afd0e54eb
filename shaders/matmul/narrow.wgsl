// Rounds the rows of `a` to a narrow type for a product, once for all of its tiles, and applies their RMS norm if they have
// one. A team owns a row. Neither form can overflow, since each is scaled to fit:
//
//   f16    `out` holds the row times a power of two, and `scales` the one factor that undoes that
//   bytes  `out` holds each chunk of 32 as signed bytes. `scales` has a quad for the chunk: the value of 1, the sums of
//          its two slices, and their total

#include "common/tensor.wgsl"
#include "common/team.wgsl"
#include "common/fence.wgsl"
#include "common/magnitudes.wgsl"
#include "matmul/load/norm.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape of `a` with a last axis of 1, and the number of rows.
    rows: Shape,
    row_count: u32,
    depth: u32,
    epsilon: f32,
}

// The quad from `k` of the row at `start`, with zeros beyond the end.
fn a_padded(start: u32, k: u32) -> vec4f {
    let values = a_quad(start + k * params.a.inner.x, params.a.inner.x, min(params.depth - k, 4u));
    return select(vec4f(), values, k + select(vec4(0u, 1u, 2u, 3u), vec4u(), a_ALIGNED) < vec4(params.depth));
}

fn weighted(start: u32, k: u32) -> vec4f {
    return a_padded(start, k) * norm_weights(k, min(params.depth - k, 4u));
}

#if TO_BYTES
fn put_row(row: Position, start: u32, member: u32, factor: f32, largest_in_row: u32) {
    for (var k = 32u * member; k < params.depth; k += 32u * TEAM) {
        var quads: array<vec4f, 8>;
        var largest = 0u;
        @unroll for (var i = 0u; i < 8u; i++) {
            quads[i] = weighted(start, k + 4u * i);
            largest = largest_bits(largest, quads[i]);
        }
        // Division is only accurate well within the range of f32.
        let fitting = fitting_scales(largest);
        let top = fenced(vec4(bitcast<f32>(largest) * fitting.x)).x;
        let per_value = 127.0 / max(top, 0x1p-14f);
        var words: array<vec4u, 2>;
        var totals = vec2f();
        @unroll for (var i = 0u; i < 8u; i++) {
            let codes = round(fenced(quads[i] * fitting.x) * per_value);
            words[i / 4u][i % 4u] = pack8(bitcast<vec4u>(vec4i(codes)) & vec4(0xffu));
            totals[i / 4u] += (codes.x + codes.y) + (codes.z + codes.w);
        }
        out_put_quad(index_of(params.out, row) + k / 4u, 1u, 4u, words[0]);
        out_put_quad(index_of(params.out, row) + k / 4u + 4u, 1u, 4u, words[1]);
        let scale = fenced(vec4(top / 127.0 * factor)).x * fitting.y;
        scales_put_quad(index_of(params.scales, row) + k / 8u, 1u, 4u, scale * vec4(1.0, totals, totals.x + totals.y));
    }
}
#else
fn put_row(row: Position, start: u32, member: u32, factor: f32, largest_in_row: u32) {
    let fitting = fitting_scales(largest_in_row);
    for (var k = 4u * member; k < params.depth; k += 4u * TEAM) {
        out_put_quad(index_of(params.out, row) + k, 1u, 4u, fenced(weighted(start, k)) * fitting.x);
    }
    if member == 0u {
        scales_put(index_of(params.scales, row), factor * fitting.y);
    }
}
#endif

fn team_main(team: u32, lane: u32) {
    let member = lane % TEAM;
    let row = locate(min(team, params.row_count - 1u), params.rows);
    let start = index_of(params.a, row);
    var squares = 0.0;
    var largest = 0u;
    for (var k = 4u * member; (HAS_NORM || !TO_BYTES) & (k < params.depth); k += 4u * TEAM) {
        squares += dot(a_padded(start, k), a_padded(start, k));
        largest = largest_bits(largest, weighted(start, k));
    }
    if HAS_NORM {
        squares = team_sum_f32(squares);
    }
    if !TO_BYTES {
        largest = team_max_u32(largest);
    }
    if team < params.row_count {
        put_row(row, start, member, norm_factor(start, squares), largest);
    }
}
