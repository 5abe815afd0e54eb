// 144 bytes for eight chunks: two f16 factors, 12 bytes with a six-bit scale and minimum for each chunk, and 128 bytes
// of nibbles. Two chunks share 32 bytes, the first in the low nibbles.

const T_SIGNED = false;
const T_ZERO = 0;
const T_SCALES = 1u;
const T_SPAN = 4u;

struct T_Raw {
    head: vec4u,
    words: vec4u,
    // Which of the block's four pairs of chunks it is in, and in which chunk of that pair.
    pair: u32,
    in_pair: u32,
}

fn T_fetch(chunk: u32, which: u32) -> T_Raw {
    let block = chunk / 8u * 9u;
    return T_Raw(T_vector(block), T_vector(block + (chunk & 6u) + (1u + which)), chunk / 2u % 4u, chunk % 2u);
}

fn T_slice_of(raw: T_Raw) -> Slice {
    // The last four chunks keep their top two bits above those of the first four.
    let bytes = (raw.head.yzw >> vec3(raw.pair % 2u * 16u)) >> vec3(8u * raw.in_pair);
    let late = (vec2(bytes.z, bytes.z >> 4u) & vec2(15u)) | ((bytes.xy >> vec2(2u)) & vec2(48u));
    let factors = unpack_scales(raw.head.x) * vec2f(select(bytes.xy & vec2(63u), late, raw.pair >= 2u));
    return Slice(nibbles(raw.words, 4u * raw.in_pair), factors.x, -factors.y);
}

fn T_fetch_span(span: u32) -> T_Span {
    let block = span / 4u * 9u;
    let pair = span % 4u;
    let head = T_vector(block);
    let first = T_vector(block + 2u * pair + 1u);
    let second = T_vector(block + 2u * pair + 2u);
    return array(
        T_Raw(head, first, pair, 0u), T_Raw(head, second, pair, 0u),
        T_Raw(head, first, pair, 1u), T_Raw(head, second, pair, 1u),
    );
}

fn T_span_slice(span: u32, i: u32) -> u32 {
    return T_SPAN * span + i;
}
