// An RMS norm of the one row of `a`, in two halves: its weight scales the values as they are read, and its divisor the
// finished sums. Without a norm, neither changes anything.

#if norm is defined
fn weighted(a: vec4f, k: u32, count: u32) -> vec4f {
    return a * norm_quad(params.norm.offset + k * params.norm.inner.x, params.norm.inner.x, count);
}

fn normalized(sums: vec4f, squares: f32) -> vec4f {
    return sums * inverseSqrt(squares / f32(params.depth) + params.epsilon);
}
#else
fn weighted(a: vec4f, k: u32, count: u32) -> vec4f {
    return a;
}

fn normalized(sums: vec4f, squares: f32) -> vec4f {
    return sums;
}
#endif
