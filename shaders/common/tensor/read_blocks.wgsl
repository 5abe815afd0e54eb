// Reads an input in a block format. Formats are decoded in chunks of 32 elements, each of which is two slices of 16.
// The format's file gives:
//
//   T_header(index) -> T_Header           what both slices need, of the chunk that holds `index`
//   T_slice_of(header, which) -> Slice    slice 0 or 1 of that chunk
//   T_SIGNED                              whether codes may be negative, in which case the offset is zero

#include "dtypes/blocks.wgsl"
#include "dtypes/" ~ T.dtype ~ ".wgsl"

// Blocks need not start on a word, so formats read by byte address. This has the bytes up to the end of the word.
fn T_bytes(address: u32) -> u32 {
    return T_load(address / 4u) >> (address % 4u * 8u);
}

// The f16 at an even address.
fn T_half(address: u32) -> f32 {
    return unpack_scales(T_bytes(address)).x;
}

// Four words, from word `first`.
fn T_four_words(first: u32) -> vec4u {
    return vec4(T_load(first), T_load(first + 1u), T_load(first + 2u), T_load(first + 3u));
}

// Sixteen bytes from any address. The second shift is in two steps, since shifting by 32 does nothing.
fn T_words(address: u32) -> vec4u {
    let low = T_four_words(address / 4u);
    let high = vec4(low.yzw, T_load((address + 15u) / 4u));
    let shift = vec4(address % 4u * 8u);
    return (low >> shift) | ((high << (31u - shift)) << vec4(1u));
}

// The same from an even address, which takes fewer instructions.
fn T_even_words(address: u32) -> vec4u {
    let low = T_four_words(address / 4u);
    return select(low, middle_words(low, vec4(low.yzw, T_load((address + 15u) / 4u))), address % 4u != 0u);
}

fn T_slice(index: u32) -> Slice {
    return T_slice_of(T_header(index), index / 16u % 2u);
}

// The values of the four `codes`, which are one word of `slice`.
fn T_dequantize(slice: Slice, codes: u32) -> vec4f {
    if T_SIGNED {
        return slice.scale * signed_bytes(codes);
    }
    return fma(vec4(slice.scale), unsigned_bytes(codes), vec4(slice.offset));
}

fn T_chunk(index: u32) -> array<vec4f, 8> {
    let header = T_header(index);
    let low = T_slice_of(header, 0u);
    let high = T_slice_of(header, 1u);
    return array(
        T_dequantize(low, low.codes.x), T_dequantize(low, low.codes.y),
        T_dequantize(low, low.codes.z), T_dequantize(low, low.codes.w),
        T_dequantize(high, high.codes.x), T_dequantize(high, high.codes.y),
        T_dequantize(high, high.codes.z), T_dequantize(high, high.codes.w),
    );
}

fn T_quad_around(index: u32) -> vec4f {
    let slice = T_slice(index);
    return T_dequantize(slice, slice.codes[index / 4u % 4u]);
}

fn T_at(index: u32) -> f32 {
    return T_quad_around(index)[index % 4u];
}

fn T_quad(index: u32, step: u32, count: u32) -> vec4f {
    #if T.aligned
    return T_quad_around(index);
    #else
    // A loop, so that the decoder is compiled once.
    var quad = vec4f();
    for (var i = 0u; i < count; i++) {
        quad = select(quad, vec4(T_at(index + i * step)), vec4(0u, 1u, 2u, 3u) >= vec4(i));
    }
    return quad;
    #endif
}
