// Loads the quads of an aligned input as 64-bit words, for a kernel that is WIDE. A CPU driver loads a vector one
// component at a time, so this halves its loads.

#if T.bits == 32
@group(0) @binding(T_BINDING) var<storage, read> T_data: array<vec2<u64>>;

fn T_load(number: u32) -> vec4u {
    let words = T_data[number];
    return vec4(u32(words.x), u32(words.x >> 32u), u32(words.y), u32(words.y >> 32u));
}
#else
@group(0) @binding(T_BINDING) var<storage, read> T_data: array<u64>;

fn T_load(number: u32) -> vec2u {
    let word = T_data[number];
    return vec2(u32(word), u32(word >> 32u));
}
#endif
