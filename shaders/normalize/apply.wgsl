// Softmax and the norms, for rows whose statistics reduce/fold.wgsl has found. Those are broadcast along the rows, so
// this is elementwise: an invocation owns four neighbours along the output's innermost stored axis.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"
#include "common/keys.wgsl"
#include "common/fence.wgsl"
#include "normalize/functions.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in quads, and the number of those quads.
    quads: Shape,
    count: u32,
    columns: u32,
    divisor: f32,
    epsilon: f32,
}

fn invocation_main(quad: u32) {
    var at = locate(quad, params.quads);
    at.inner.x *= 4u;
    let count = min(params.columns - at.inner.x, 4u);
    #for T in inputs
        #if T.name in ["x", "weight", "bias"] or COLUMNS
    let T = T_quad(index_of(params.T, at), params.T.inner.x, count);
        #else
    let T = vec4(T_at(index_of(params.T, at)));
        #endif
    #endfor

    #if FUNCTION == "softmax"
    let result = exponential(x, softmax_shift(peak)) * unless_special(peak, 1.0 / total);
    #elif FUNCTION == "log_softmax"
    let result = fenced(x - softmax_shift(peak)) - unless_special(peak, log(total));
    #elif FUNCTION in ["rms_norm", "l2_normalize"]
    let result = fenced(x * per_unit(exponent)) * inverse_deviation(squares, exponent){{ " * weight" if weight is defined else "" }};
    #else
    let exponent = unit_exponent(origin);
    let distance = fenced(fenced(x * per_unit(exponent)) - fenced(origin * per_unit(exponent)));
    let result = (distance - offset) * inverse_deviation(squares, exponent) * weight{{ " + bias" if bias is defined else "" }};
    #endif
    out_put_quad(index_of(params.out, at), params.out.inner.x, count, result);
}
