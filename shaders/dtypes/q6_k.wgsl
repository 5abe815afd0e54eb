// 210 bytes for eight chunks: 128 bytes of low nibbles, 64 bytes with the two high bits, a signed scale for each slice,
// and an f16 factor. The six bits are a value plus 32. Four chunks in a row share 32 bytes of high bits.

const T_SIGNED = false;
const T_ZERO = 32;
const T_SCALES = 2u;
const T_SPAN = 4u;

struct T_Raw {
    low: Unaligned,
    high: Unaligned,
    factor_word: u32,
    scale_word: u32,
    // That of the chunk's two scales. With `which` added, FXC takes an odd address's place in its word for a constant.
    scale_address: u32,
    which: u32,
    // Which of those four chunks it is in.
    in_four: u32,
}

fn T_fetch(chunk: u32, which: u32) -> T_Raw {
    let block = chunk / 8u * 210u;
    let four = chunk / 4u % 2u;
    let scale_address = block + 192u + 2u * (chunk % 8u);
    return T_Raw(
        T_unaligned(block + 64u * four + 32u * (chunk % 2u) + 16u * which),
        T_unaligned(block + 128u + 32u * four + 16u * which),
        T_load(block / 4u + 52u),
        T_load(scale_address / 4u),
        scale_address,
        which,
        chunk % 4u,
    );
}

fn T_slice_of(raw: T_Raw) -> Slice {
    let low = nibbles(realign_even(raw.low), raw.in_four / 2u * 4u);
    let high = bit_pairs(realign_even(raw.high), 2u * raw.in_four);
    let factor = unpack_scales(bytes_from(raw.factor_word, raw.high.address)).x;
    let scale = factor * signed_bytes(bytes_from(raw.scale_word, raw.scale_address) >> (8u * raw.which)).x;
    return Slice(low | (high << vec4(4u)), scale, -32.0 * scale);
}

// The same slice of each of the four chunks. Their scales are two bytes apart, and so lie within three words.
fn T_fetch_span(span: u32) -> T_Span {
    let which = span % 2u;
    let first = T_fetch(span / 2u * 4u, which);
    let low = T_unaligned(first.low.address + 32u);
    let at = first.scale_address;
    let next_word = T_load(at / 4u + 1u);
    return array(
        first,
        T_Raw(low, first.high, first.factor_word, select(first.scale_word, next_word, at % 4u >= 2u), at + 2u, which, 1u),
        T_Raw(first.low, first.high, first.factor_word, next_word, at, which, 2u),
        T_Raw(low, first.high, first.factor_word, T_load((at + 6u) / 4u), at + 2u, which, 3u),
    );
}

fn T_span_slice(span: u32, i: u32) -> u32 {
    return span / 2u * 8u + span % 2u + 2u * i;
}
