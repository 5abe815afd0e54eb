// An RMS norm of the rows of `a`, in two halves: its weight scales the values as they are read, and its divisor the
// finished sums. Without a norm, neither changes anything.

#if norm is defined
    #include "common/fence.wgsl"
    #include "common/floats.wgsl"
    #include "common/large.wgsl"

const HAS_NORM = true;

fn norm_weights(k: u32, count: u32) -> vec4f {
    return norm_quad(params.norm.offset + k * params.norm.inner.x, params.norm.inner.x, count);
}

// The factor for the sums of the row at `start`, from the sum of its `squares`. If that overflowed, the row is read again.
fn norm_factor(start: u32, squares: f32) -> f32 {
    if is_finite(vec4(squares)).x {
        return inverseSqrt(squares / f32(params.depth) + params.epsilon);
    }
    let count = (params.depth + 3u) / 4u;
    var exponent = vec4u();
    for (var i = 0u; i < count; i++) {
        exponent = max(exponent, unit_exponent(a_padded(start, 4u * i)));
    }
    exponent = highest_exponent(exponent);
    var mean = 0.0;
    for (var i = 0u; i < count; i++) {
        let values = fenced(a_padded(start, 4u * i) * per_unit(exponent));
        mean = running_mean(mean, values * values, i);
    }
    let scaled = inverseSqrt(mean * f32(count) / f32(params.depth) + epsilon_in_units(params.epsilon, exponent));
    return (scaled * per_unit(exponent)).x;
}
#else
const HAS_NORM = false;

fn norm_weights(k: u32, count: u32) -> vec4f {
    return vec4(1.0);
}

fn norm_factor(start: u32, squares: f32) -> f32 {
    return 1.0;
}
#endif
