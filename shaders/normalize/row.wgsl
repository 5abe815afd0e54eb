// Softmax and the norms, for rows that fit in registers. A team owns a row and each member holds QUADS quads of it, so
// global memory is read once and written once.

#import "common/tensor.wgsl" as tensor
#import "common/row.wgsl" as row
#include "common/view.wgsl"
#include "common/keys.wgsl"
#include "common/fence.wgsl"
#include "common/team.wgsl"
#include "normalize/functions.wgsl"

struct Params {
    first_group: u32,
{{ tensor.views(inputs + outputs) }}
    rows: Shape,
    count: u32,
    length: u32,
    divisor: f32,
    epsilon: f32,
}

{{ tensor.bindings(inputs, outputs, WIDE) }}
{{ row.bounds() }}
#for input in inputs
{{ row.reader(input) }}
#endfor
{{ row.writer(out) }}

fn row_sum(sums: vec4f) -> vec4f {
    return vec4(team_sum_f32((sums.x + sums.y) + (sums.z + sums.w)));
}

fn team_main(team: u32, lane: u32) {
    // A team with no row repeats the last, since it has to reach the same barriers.
    let at = locate(min(team, params.count - 1u), params.rows);
    let start = index_of(params.x, at);
#for i in range(QUADS)
    let column{{ i }} = 4u * (lane % {{ TEAM }}u) + {{ 4 * TEAM * i }}u;
    var x{{ i }} = x_in_row(start, column{{ i }});
#endfor

#if FUNCTION in ["softmax", "log_softmax"]
    var peaks = vec4u();
#for i in range(QUADS)
    x{{ i }} = bitcast<vec4f>(select(vec4(0xff800000u), bitcast<vec4u>(x{{ i }}), within_row(column{{ i }})));
    peaks = max(peaks, key_of_f32(x{{ i }}));
#endfor
    let peak = vec4(team_max(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w))));
    let shift = softmax_shift(peak);
    var totals = vec4f();
#for i in range(QUADS)
    let exponential{{ i }} = exponential(x{{ i }}, shift);
    totals += exponential{{ i }};
#endfor
    let total = row_sum(totals);
    let last_term = unless_special(peak, {{ "1.0 / total" if FUNCTION == "softmax" else "log(total)" }});
#else
#if FUNCTION == "layer_norm"
    // Distances from the first element are exact when the mean is large, and a sum of the elements would not be.
    let origin = x_at(start);
    var offsets = vec4f();
#for i in range(QUADS)
    x{{ i }} = fenced(x{{ i }} - origin);
    offsets += select(vec4f(), x{{ i }}, within_row(column{{ i }}));
#endfor
    let offset = row_sum(offsets) / params.divisor;
#endif
    var squares = vec4f();
#for i in range(QUADS)
    x{{ i }} = select(vec4f(), x{{ i }}{{ " - offset" if FUNCTION == "layer_norm" else "" }}, within_row(column{{ i }}));
    squares += x{{ i }} * x{{ i }};
#endfor
    let scale = inverse_deviation(row_sum(squares));
#endif

    if team >= params.count {
        return;
    }
    let out_start = index_of(params.out, at);
#for i in range(QUADS)
#if FUNCTION == "softmax"
    x{{ i }} = exponential{{ i }} * last_term;
#elif FUNCTION == "log_softmax"
    x{{ i }} = fenced(x{{ i }} - shift) - last_term;
#else
    x{{ i }} = x{{ i }} * scale * weight_in_row(params.weight.offset, column{{ i }});
#endif
#if bias is defined
    x{{ i }} += bias_in_row(params.bias.offset, column{{ i }});
#endif
    out_put_in_row(out_start, column{{ i }}, x{{ i }});
#endfor
}
