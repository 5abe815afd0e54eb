// 17 bytes: the scale's exponent plus 127, and 16 bytes of four-bit floats whose low nibbles come first.

#include "dtypes/fp4.wgsl"

const T_SIGNED = true;
const T_ZERO = 0;
const T_SCALES = 1u;
const T_SPAN = 2u;

struct T_Raw {
    scale_word: u32,
    floats: Unaligned,
    which: u32,
}

fn T_fetch(chunk: u32, which: u32) -> T_Raw {
    return T_Raw(T_load(chunk * 17u / 4u), T_unaligned(chunk * 17u + 1u), which);
}

fn T_slice_of(raw: T_Raw) -> Slice {
    let exponent = bytes_from(raw.scale_word, raw.floats.address - 1u) & 0xffu;
    let half_scale = bitcast<f32>(select((exponent - 1u) << 23u, 0x200000u << exponent, exponent < 2u));
    return Slice(doubled_fp4(realign(raw.floats) >> vec4(4u * raw.which)), half_scale, 0.0);
}

fn T_fetch_span(span: u32) -> T_Span {
    let first = T_fetch(span, 0u);
    return array(first, T_Raw(first.scale_word, first.floats, 1u));
}

fn T_span_slice(span: u32, i: u32) -> u32 {
    return T_SPAN * span + i;
}
