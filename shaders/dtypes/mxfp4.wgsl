// 17 bytes: the scale's exponent plus 127, and 16 bytes of four-bit floats whose low nibbles come first.

#include "dtypes/fp4.wgsl"

const T_SIGNED = true;

struct T_Header {
    half_scale: f32,
    words: vec4u,
}

fn T_header(index: u32) -> T_Header {
    let block = index / 32u * 17u;
    let exponent = T_bytes(block) & 0xffu;
    let half_scale = bitcast<f32>(select((exponent - 1u) << 23u, 0x200000u << exponent, exponent < 2u));
    return T_Header(half_scale, T_words(block + 1u));
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    return Slice(doubled_fp4(header.words >> vec4(4u * which)), header.half_scale, 0.0);
}
