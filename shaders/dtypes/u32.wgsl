// Unsigned integers.

fn decode_u32(bits: vec4u) -> vec4u {
    return bits;
}

fn encode_u32(values: vec4u) -> vec4u {
    return values;
}
