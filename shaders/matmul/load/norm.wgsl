// An RMS norm of the one row of `a`, in two halves: its weight scales the values as they are read, and its divisor the
// finished sums. Without a norm, neither changes anything.

#if norm is defined
    #include "common/fence.wgsl"
    #include "common/floats.wgsl"
    #include "common/large.wgsl"

fn weighted(a: vec4f, k: u32, count: u32) -> vec4f {
    return a * norm_quad(params.norm.offset + k * params.norm.inner.x, params.norm.inner.x, count);
}

// The row's quad at depth `k`, with zeros beyond its end.
fn row_quad(tile: Tile, k: u32) -> vec4f {
    let count = min(params.depth - k, 4u);
    return select(vec4f(), a_along(a_line(tile, 0u), k, count), vec4(0u, 1u, 2u, 3u) < vec4(count));
}

// The factor for the sums, from the sum of the row's `squares`. If that overflowed, the row is read again.
fn norm_factor(tile: Tile, squares: f32) -> f32 {
    if is_finite(vec4(squares)).x {
        return inverseSqrt(squares / f32(params.depth) + params.epsilon);
    }
    let count = (params.depth + 3u) / 4u;
    var exponent = vec4u();
    for (var i = 0u; i < count; i++) {
        exponent = max(exponent, unit_exponent(row_quad(tile, 4u * i)));
    }
    exponent = highest_exponent(exponent);
    var mean = 0.0;
    for (var i = 0u; i < count; i++) {
        let values = fenced(row_quad(tile, 4u * i) * per_unit(exponent));
        mean = running_mean(mean, values * values, i);
    }
    let scaled = inverseSqrt(mean * f32(count) / f32(params.depth) + epsilon_in_units(params.epsilon, exponent));
    return (scaled * per_unit(exponent)).x;
}
#else
fn weighted(a: vec4f, k: u32, count: u32) -> vec4f {
    return a;
}

fn norm_factor(tile: Tile, squares: f32) -> f32 {
    return 1.0;
}
#endif
