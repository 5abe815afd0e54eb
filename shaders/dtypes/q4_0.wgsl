// 18 bytes: an f16 scale, and 16 bytes whose low nibbles come first. A nibble is its value plus 8.

const T_SIGNED = false;

struct T_Header {
    scale: f32,
    words: vec4u,
}

fn T_header(index: u32) -> T_Header {
    let block = index / 32u * 18u;
    return T_Header(T_half(block), T_words(block + 2u));
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    return Slice(nibbles(header.words, 4u * which), header.scale, -8.0 * header.scale);
}
