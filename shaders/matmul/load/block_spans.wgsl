// What a member of a GEMV's team takes of a block format in one step: a span, so that it loads no byte twice. With
// SHORT_SPANS it takes a single slice, which makes the kernel several times shorter.

const T_SPAN_QUADS = select(4u * T_SPAN, 4u, SHORT_SPANS);
const T_SPAN_VALUES = 4u * T_SPAN_QUADS;

// The depth within a step of one of the quads of a member's span.
fn T_span_depth(member: u32, quad: u32) -> u32 {
    return 16u * select(T_span_slice(member, quad / 4u), member, SHORT_SPANS) + 4u * (quad % 4u);
}

// Whether a member has any weights in the step from `k`.
fn T_has_span(k: u32, member: u32) -> bool {
    return k + T_SPAN_VALUES * member < params.depth;
}

// What `T_span_at` takes for the line from `start`.
fn T_span_origin(start: u32) -> u32 {
    return start / T_SPAN_VALUES;
}

fn T_span_at(origin: u32, k: u32, member: u32) -> T_Span {
    let number = origin + min(k / T_SPAN_VALUES + member, params.depth / T_SPAN_VALUES - 1u);
    #if SHORT_SPANS
    var span: T_Span;
    span[0] = T_fetch(number / 2u, number % 2u);
    return span;
    #else
    return T_fetch_span(number);
    #endif
}

#if T.has_codes
// `sum` plus a slice times `a`, from the `dot` of its codes with `a`. So the scale and the offset apply once.
fn T_add_scaled(sum: f32, slice: Slice, dot: f32, a: mat4x4f) -> f32 {
    let totals = (a[0] + a[1]) + (a[2] + a[3]);
    let total = (totals.x + totals.y) + (totals.z + totals.w);
    if T_SIGNED {
        return fma(slice.scale, dot, sum);
    } else if T_ZERO != 0 {
        return fma(slice.scale, dot - f32(T_ZERO) * total, sum);
    }
    return fma(slice.offset, total, fma(slice.scale, dot, sum));
}
#endif

// `earlier`, with a slice of each column times `a` added to its first COLUMNS.
fn T_add_slices(earlier: vec4f, number: u32, a: mat4x4f) -> vec4f {
    var own = earlier;
    #if TRUSTS_SUBNORMALS and HAS_SPARE_REGISTERS and not SHORT_SPANS and T.dtype in ["q4_0", "q4_1", "q4_k"]
    // A nibble that is masked where it lies is a subnormal f16, which AMD's GPUs widen within the multiply-add and
    // NVIDIA's faster than an integer. The columns take turns, so that no multiply-add waits for the one before it.
    let is_high = number >= T_SPAN / 2u;
    let mask = select(0x000f000fu, 0x00f000f0u, is_high);
    var dots = vec4(-0.0);
    @unroll for (var quad = 0u; quad < 4u; quad++) {
        var codes: mat4x4f;
        @unroll for (var i = 0u; i < COLUMNS; i++) {
            let word = T_nibble_words(T_spans[i][number])[quad];
            codes[i] = vec4(unpack2x16float(word & mask), unpack2x16float((word >> 8u) & mask)).xzyw;
        }
        @unroll for (var i = 0u; i < 4u; i++) {
            dots = fma(vec4(a[quad][i]), transpose(codes)[i], dots);
        }
    }
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        own[i] = T_add_scaled(own[i], T_slice_of(T_spans[i][number]), dots[i] * select(0x1p24f, 0x1p20f, is_high), a);
    }
    #elif not T.has_codes
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        own[i] = add_dots(own[i], a, T_values(T_spans[i][number]));
    }
    #else
    @unroll for (var i = 0u; i < COLUMNS; i++) {
        let slice = T_slice_of(T_spans[i][number]);
        let codes = mat4x4(T_codes(slice.codes.x), T_codes(slice.codes.y), T_codes(slice.codes.z), T_codes(slice.codes.w));
        own[i] = T_add_scaled(own[i], slice, add_dots(-0.0, a, codes), a);
    }
    #endif
    return own;
}

fn T_slice_values(raw: T_Raw) -> mat4x4f {
    return T_values(raw);
}
