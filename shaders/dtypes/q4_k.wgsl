// 144 bytes for eight chunks: two f16 factors, 12 bytes with a six-bit scale and minimum for each chunk, and 128 bytes
// of nibbles. Two chunks share 32 bytes, the first in the low nibbles.

const T_SIGNED = false;

struct T_Header {
    first_word: u32,
    shift: u32,
    scale: f32,
    minimum: f32,
}

fn T_header(index: u32) -> T_Header {
    let block = index / 256u * 36u;
    let chunk = index / 32u % 8u;
    let words = T_four_words(block);
    // The last four chunks keep their top two bits above those of the first four.
    let bytes = words.yzw >> vec3(chunk % 4u * 8u);
    let late = (vec2(bytes.z, bytes.z >> 4u) & vec2(15u)) | ((bytes.xy >> vec2(2u)) & vec2(48u));
    let factors = unpack_scales(words.x) * vec2f(select(bytes.xy & vec2(63u), late, chunk >= 4u));
    return T_Header(block + 4u + chunk / 2u * 8u, chunk % 2u * 4u, factors.x, factors.y);
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    return Slice(nibbles(T_four_words(header.first_word + 4u * which), header.shift), header.scale, -header.minimum);
}
