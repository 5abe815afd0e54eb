// 36 bytes for four slices: an unsigned E4M3 scale for each, and then 8 bytes of four-bit floats for each, whose low
// nibbles come first.

#include "dtypes/fp4.wgsl"

const T_SIGNED = true;
const T_ZERO = 0;
const T_SCALES = 2u;
const T_SPAN = 2u;

struct T_Raw {
    scales: u32,
    words: vec2u,
    in_block: u32,
}

fn T_fetch_with(scales: u32, chunk: u32, which: u32) -> T_Raw {
    let in_block = chunk % 2u * 2u + which;
    let first = chunk / 2u * 9u + 1u + 2u * in_block;
    return T_Raw(scales, vec2(T_load(first), T_load(first + 1u)), in_block);
}

fn T_fetch(chunk: u32, which: u32) -> T_Raw {
    return T_fetch_with(T_load(chunk / 2u * 9u), chunk, which);
}

fn T_slice_of(raw: T_Raw) -> Slice {
    let scale = bytes_from(raw.scales, raw.in_block) & 0xffu;
    // In an f16's fields a scale is 256 times too small. GGUF reads the code for NaN as zero.
    let half_scale = 128.0 * unpack_scales(select(scale & 0x7fu, 0u, scale == 0x7fu) << 7u).x;
    return Slice(doubled_fp4(vec4(raw.words, raw.words >> vec2(4u))), half_scale, 0.0);
}

fn T_fetch_span(span: u32) -> T_Span {
    let first = T_fetch(span, 0u);
    return array(first, T_fetch_with(first.scales, span, 1u));
}

fn T_span_slice(span: u32, i: u32) -> u32 {
    return T_SPAN * span + i;
}
