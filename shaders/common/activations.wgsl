// The activations, written so that nothing overflows on the way.

#include "common/floats.wgsl"

fn relu(x: vec4f) -> vec4f {
    return keep_nan(x, max(x, vec4f()));
}

// Some drivers' `tanh` is a quotient of exponentials, which is NaN beyond 44. It is 1 in f32 from 10 on.
fn safe_tanh(x: vec4f) -> vec4f {
    return keep_nan(x, tanh(clamp(x, vec4(-10.0), vec4(10.0))));
}

fn sigmoid(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return keep_nan(x, select(small, vec4(1.0), x >= vec4f()) / (1.0 + small));
}

fn silu(x: vec4f) -> vec4f {
    return x * sigmoid(x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its accuracy for negative x.
fn gelu_tanh(x: vec4f) -> vec4f {
    let near = clamp(x, vec4(-20.0), vec4(20.0));
    return x * sigmoid(1.5957691216 * near * (1.0 + 0.044715 * near * near));
}

// erfc by Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
fn gelu(x: vec4f) -> vec4f {
    let z = min(abs(x) * 0.70710678119, vec4(20.0));
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * exp(-z * z);
    return x * select(tail, 1.0 - tail, x >= vec4f());
}
