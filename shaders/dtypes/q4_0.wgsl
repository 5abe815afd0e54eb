// 18 bytes: an f16 scale, and 16 bytes whose low nibbles come first. A nibble is its value plus 8.

const T_SIGNED = false;

struct T_Header {
    scale: f32,
    words: vec4u,
}

fn T_header(index: u32) -> T_Header {
    // A block lies within five words. Every other one starts half way through the first.
    let block = index / 32u;
    let starts_late = block % 2u == 1u;
    let first = block * 9u / 2u;
    let low = T_four_words(first);
    let high = vec4(low.yzw, T_load(first + 4u));
    let scale = unpack_scales(select(low.x, low.x >> 16u, starts_late)).x;
    return T_Header(scale, select(middle_words(low, high), high, starts_late));
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    return Slice(nibbles(header.words, 4u * which), header.scale, -8.0 * header.scale);
}
