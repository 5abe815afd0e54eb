// Elements of each width as their bits, for copies that must change nothing.

fn decode_raw32(bits: vec4u) -> vec4u {
    return bits;
}

fn decode_raw16(bits: vec2u) -> vec4u {
    return (bits.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
}

fn decode_raw8(bits: u32) -> vec4u {
    return (vec4(bits) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu);
}

fn encode_raw(values: vec4u) -> vec4u {
    return values;
}
