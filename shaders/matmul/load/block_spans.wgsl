// What a member of a GEMV's team takes of a block format in one step: a span, so that it loads no byte twice.

const T_SPAN_QUADS = 4u * T_SPAN;

// The depth within a step of one of the quads of a member's span.
fn T_span_depth(member: u32, quad: u32) -> u32 {
    return 16u * T_span_slice(member, quad / 4u) + 4u * (quad % 4u);
}

// Whether a member has any weights in the step from `k`.
fn T_has_span(k: u32, member: u32) -> bool {
    return k + 16u * T_SPAN * member < params.depth;
}

fn T_span_at(start: u32, k: u32, member: u32) -> T_Span {
    const LENGTH = 16u * T_SPAN;
    return T_fetch_span(start / LENGTH + min(k / LENGTH + member, params.depth / LENGTH - 1u));
}

// `sum` plus a slice times `a`.
fn T_add_slice(sum: f32, raw: T_Raw, a: mat4x4f) -> f32 {
    // The codes are multiplied as they are, and the scale and the offset apply once.
    let slice = T_slice_of(raw);
    let codes = mat4x4(T_codes(slice.codes.x), T_codes(slice.codes.y), T_codes(slice.codes.z), T_codes(slice.codes.w));
    let scaled = fma(slice.scale, add_dots(-0.0, a, codes), sum);
    let totals = (a[0] + a[1]) + (a[2] + a[3]);
    return select(fma(slice.offset, (totals.x + totals.y) + (totals.z + totals.w), scaled), scaled, T_SIGNED);
}

fn T_slice_values(raw: T_Raw) -> mat4x4f {
    return T_values(raw);
}
