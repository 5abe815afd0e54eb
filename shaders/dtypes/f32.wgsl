// IEEE single precision.

fn decode_f32(bits: vec4u) -> vec4f {
    return bitcast<vec4f>(bits);
}

fn encode_f32(values: vec4f) -> vec4u {
    return bitcast<vec4u>(values);
}
