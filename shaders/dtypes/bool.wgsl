// A byte, of which any value but zero is true.

fn decode_bool(bits: u32) -> vec4u {
    return min(vec4(bits) & vec4(0xffu, 0xff00u, 0xff0000u, 0xff000000u), vec4(1u));
}

fn encode_bool(values: vec4u) -> vec4u {
    return min(values, vec4(1u));
}
