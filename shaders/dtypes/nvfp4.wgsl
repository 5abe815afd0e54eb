// 36 bytes for four slices: an unsigned E4M3 scale for each, and then 8 bytes of four-bit floats for each, whose low
// nibbles come first.

#include "dtypes/fp4.wgsl"

const T_SIGNED = true;

struct T_Header {
    first_word: u32,
    half_scales: vec2f,
}

fn T_header(index: u32) -> T_Header {
    let block_word = index / 64u * 9u;
    let chunk = index / 32u % 2u;
    let scales = (vec2(T_load(block_word) >> (chunk * 16u)) >> vec2(0u, 8u)) & vec2(0xffu);
    // In an f16's fields a scale is 256 times too small. GGUF reads the code for NaN as zero.
    let fields = select(scales & vec2(0x7fu), vec2u(), scales == vec2(0x7fu)) << vec2(7u, 23u);
    return T_Header(block_word + 1u + 4u * chunk, 128.0 * unpack_scales(fields.x | fields.y));
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    let words = vec2(T_load(header.first_word + 2u * which), T_load(header.first_word + (2u * which + 1u)));
    return Slice(doubled_fp4(vec4(words, words >> vec2(4u))), header.half_scales[which], 0.0);
}
