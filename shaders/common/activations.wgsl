// The activations, written so that nothing overflows on the way.

#include "common/floats.wgsl"

fn relu(x: vec4f) -> vec4f {
    return keep_nan(x, max(x, vec4f()));
}

// The built-in `tanh` may be wrong by 1e-5, and some drivers' is NaN beyond 44. This is within 3e-7, which is no
// relative accuracy near 0. It is 1 in f32 from 10 on.
fn rough_tanh(x: vec4f) -> vec4f {
    return keep_nan(x, 1.0 - 2.0 / (exp(2.0 * min(x, vec4(10.0))) + 1.0));
}

// `scale * tanh(x / scale)` with relative accuracy, by Taylor's series near 0. That holds even if the quotient underflows.
fn scaled_tanh(x: vec4f, scale: f32) -> vec4f {
    let u = x / scale;
    let s = u * u;
    let series = 1.0 + s * (-1.0 / 3.0 + s * (2.0 / 15.0 + s * (-17.0 / 315.0 + s * (62.0 / 2835.0))));
    return select(scale * rough_tanh(u), x * series, abs(u) < vec4(0.3));
}

fn safe_tanh(x: vec4f) -> vec4f {
    return scaled_tanh(x, 1.0);
}

// `x * gate`, for a gate that falls to 0 faster than `x` grows. So minus infinity gives 0, and not NaN.
fn gated(x: vec4f, gate: vec4f) -> vec4f {
    return select(x * gate, vec4f(), bitcast<vec4u>(x) == vec4(0xff800000u));
}

fn sigmoid(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return keep_nan(x, select(small, vec4(1.0), x >= vec4f()) / (1.0 + small));
}

fn silu(x: vec4f) -> vec4f {
    return gated(x, sigmoid(x));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its accuracy for negative x.
fn gelu_tanh(x: vec4f) -> vec4f {
    let near = clamp(x, vec4(-20.0), vec4(20.0));
    return gated(x, sigmoid(1.5957691216 * near * (1.0 + 0.044715 * near * near)));
}

// erfc by Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
fn gelu(x: vec4f) -> vec4f {
    let z = min(abs(x) * 0.70710678119, vec4(20.0));
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * exp(-z * z);
    return gated(x, select(tail, 1.0 - tail, x >= vec4f()));
}
