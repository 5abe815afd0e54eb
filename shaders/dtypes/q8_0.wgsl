// 34 bytes: an f16 scale, and 32 signed bytes.

const T_SIGNED = true;

struct T_Header {
    block: u32,
    scale: f32,
}

fn T_header(index: u32) -> T_Header {
    let block = index / 32u * 34u;
    return T_Header(block, T_half(block));
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    return Slice(T_even_words(header.block + (2u + 16u * which)), header.scale, 0.0);
}
