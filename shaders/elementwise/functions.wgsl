// The operations on f32 whose built-in forms may get NaN wrong, and the conversions from f32. A flag is 0 or 1.

#include "common/floats.wgsl"

fn safe_sign(x: vec4f) -> vec4f {
    return keep_nan(x, sign(x));
}

// lavapipe takes a tie away from zero when its vectors are wider than the processor's. Half of a tie is never one.
fn safe_round(x: vec4f) -> vec4f {
    let nearest = round(x);
    return keep_nan(x, select(nearest, 2.0 * round(0.5 * x), abs(nearest - x) == vec4(0.5)));
}

fn safe_floor(x: vec4f) -> vec4f {
    return keep_nan(x, floor(x));
}

fn safe_ceil(x: vec4f) -> vec4f {
    return keep_nan(x, ceil(x));
}

fn safe_min(a: vec4f, b: vec4f) -> vec4f {
    return keep_nan(a, keep_nan(b, min(a, b)));
}

fn safe_max(a: vec4f, b: vec4f) -> vec4f {
    return keep_nan(a, keep_nan(b, max(a, b)));
}

fn safe_clamp(x: vec4f, low: vec4f, high: vec4f) -> vec4f {
    return keep_nan(x, min(max(x, low), high));
}

// The flags of a comparison of `a` with `b`, which is `unordered` if either is NaN.
fn compared(a: vec4f, b: vec4f, result: vec4<bool>, unordered: bool) -> vec4u {
    return vec4u(select(result, vec4(unordered), is_nan(a) | is_nan(b)));
}

fn equal(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a == b, false);
}

fn not_equal(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a != b, true);
}

fn less(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a < b, false);
}

fn less_equal(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a <= b, false);
}

fn greater(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a > b, false);
}

fn greater_equal(a: vec4f, b: vec4f) -> vec4u {
    return compared(a, b, a >= b, false);
}

fn nan_flags(x: vec4f) -> vec4u {
    return vec4u(is_nan(x));
}

fn finite_flags(x: vec4f) -> vec4u {
    return vec4u(is_finite(x));
}

fn nonzero_flags(x: vec4f) -> vec4u {
    return min(bitcast<vec4u>(x) & vec4(0x7fffffffu), vec4(1u));
}

// These give 0 for NaN, and the nearest integer for what is out of range. GL wraps that instead, and WGSL stops at
// the largest integer that an f32 holds and leaves NaN open.

fn saturated_u32(x: vec4f) -> vec4u {
    let within = clamp(select(x, vec4f(), is_nan(x)), vec4(0.0), vec4(4294967040.0));
    return select(vec4u(within), vec4(4294967295u), (x >= vec4(4294967296.0)) & !is_nan(x));
}

fn saturated_u8(x: vec4f) -> vec4u {
    return min(saturated_u32(x), vec4(255u));
}

fn saturated_i32(x: vec4f) -> vec4i {
    let within = clamp(select(x, vec4f(), is_nan(x)), vec4(-2147483648.0), vec4(2147483520.0));
    return select(vec4i(within), vec4(2147483647i), (x >= vec4(2147483648.0)) & !is_nan(x));
}
