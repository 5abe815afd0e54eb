// The upper half of an f32.

fn decode_bf16(bits: vec2u) -> vec4f {
    return bitcast<vec4f>(vec4(bits.x << 16u, bits.x & 0xffff0000u, bits.y << 16u, bits.y & 0xffff0000u));
}

fn encode_bf16(values: vec4f) -> vec4u {
    let bits = bitcast<vec4u>(values);
    let upper = bits >> vec4(16u);
    let rounded = (bits + 0x7fffu + (upper & vec4(1u))) >> vec4(16u);
    return select(rounded, upper | vec4(0x40u), (bits & vec4(0x7fffffffu)) > vec4(0x7f800000u));
}
