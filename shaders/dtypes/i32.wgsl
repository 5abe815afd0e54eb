// Signed integers.

fn decode_i32(bits: vec4u) -> vec4i {
    return bitcast<vec4i>(bits);
}

fn encode_i32(values: vec4i) -> vec4u {
    return bitcast<vec4u>(values);
}
