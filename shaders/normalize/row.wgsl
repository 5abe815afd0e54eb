// Softmax and the norms, for rows that fit in registers. A team owns a row and each member holds QUADS quads of it, so
// global memory is read once and written once.

#include "common/tensor.wgsl"
#include "common/row.wgsl"
#include "common/keys.wgsl"
#include "common/fence.wgsl"
#include "common/team.wgsl"
#include "normalize/functions.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    rows: Shape,
    count: u32,
    length: u32,
    divisor: f32,
    epsilon: f32,
}

var<private> quads: array<vec4f, QUADS>;

fn column_of(lane: u32, quad: u32) -> u32 {
    return 4u * (lane % TEAM) + 4u * TEAM * quad;
}

fn row_sum(sums: vec4f) -> vec4f {
    return vec4(team_sum_f32((sums.x + sums.y) + (sums.z + sums.w)));
}

// `prepare` finds the row's statistic and leaves in `quads` what `finish` needs.
#if FUNCTION in ["softmax", "log_softmax"]
const IS_LOGARITHM = {{ "true" if FUNCTION == "log_softmax" else "false" }};

fn prepare(start: u32, lane: u32) -> vec4f {
    var peaks = vec4u();
    @unroll for (var i = 0u; i < QUADS; i++) {
        quads[i] = bitcast<vec4f>(select(vec4(0xff800000u), bitcast<vec4u>(quads[i]), within_row(column_of(lane, i))));
        peaks = max(peaks, key_of_f32(quads[i]));
    }
    let peak = vec4(team_max_u32(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w))));
    let shift = softmax_shift(peak);
    var totals = vec4f();
    @unroll for (var i = 0u; i < QUADS; i++) {
        let power = exponential(quads[i], shift);
        totals += power;
        quads[i] = select(power, fenced(quads[i] - shift), IS_LOGARITHM);
    }
    let total = row_sum(totals);
    return unless_special(peak, select(1.0 / total, log(total), IS_LOGARITHM));
}

fn finish(quad: vec4f, statistic: vec4f, column: u32) -> vec4f {
    return select(quad * statistic, quad - statistic, IS_LOGARITHM);
}
#else
fn prepare(start: u32, lane: u32) -> vec4f {
    var offset = vec4f();
    #if FUNCTION == "layer_norm"
    // Distances from the first element are exact when the mean is large, and a sum of the elements would not be.
    let origin = x_at(start);
    @unroll for (var i = 0u; i < QUADS; i++) {
        quads[i] = fenced(quads[i] - origin);
        offset += select(vec4f(), quads[i], within_row(column_of(lane, i)));
    }
    offset = row_sum(offset) / params.divisor;
    #endif
    var squares = vec4f();
    @unroll for (var i = 0u; i < QUADS; i++) {
        quads[i] = select(vec4f(), quads[i] - offset, within_row(column_of(lane, i)));
        squares += quads[i] * quads[i];
    }
    return inverse_deviation(row_sum(squares));
}

fn finish(quad: vec4f, statistic: vec4f, column: u32) -> vec4f {
    var result = quad * statistic * weight_in_row(params.weight.offset, column);
    #if bias is defined
    result += bias_in_row(params.bias.offset, column);
    #endif
    return result;
}
#endif

fn team_main(team: u32, lane: u32) {
    // A team with no row repeats the last, since it has to reach the same barriers.
    let at = locate(min(team, params.count - 1u), params.rows);
    let start = index_of(params.x, at);
    @unroll for (var i = 0u; i < QUADS; i++) {
        quads[i] = x_in_row(start, column_of(lane, i));
    }
    let statistic = prepare(start, lane);
    if team >= params.count {
        return;
    }
    let out_start = index_of(params.out, at);
    @unroll for (var i = 0u; i < QUADS; i++) {
        out_put_in_row(out_start, column_of(lane, i), finish(quads[i], statistic, column_of(lane, i)));
    }
}
