// Decoding a pair of f16 values. WGSL lets `unpack2x16float` flush those below 6.1e-5 to zero.

// Keeps them, on any driver.
fn exact_halves(bits: u32) -> vec2f {
    let pair = vec2(bits, bits >> 16u);
    // A subnormal is its mantissa times 2^-24. For any other value, that product is no more than the value itself.
    let least = vec2f(pair & vec2(0x7fffu)) * 0x1p-24f;
    let magnitudes = max(bitcast<vec2u>(least), bitcast<vec2u>(unpack2x16float(bits & 0x7fff7fffu)));
    return bitcast<vec2f>(magnitudes | (vec2(bits << 16u, bits) & vec2(0x80000000u)));
}

// For a block's scales, which are often that small. A plan that TRUSTS_SUBNORMALS has tested the driver.
fn unpack_scales(bits: u32) -> vec2f {
    return {{ "unpack2x16float" if TRUSTS_SUBNORMALS else "exact_halves" }}(bits);
}

// For a tensor's elements. Arithmetic may flush those of f32 too, so it takes the trouble only on a suspect driver.
fn unpack_halves(bits: u32) -> vec2f {
    return {{ "exact_halves" if IS_CAST or DRIVER_FLUSHES else "unpack2x16float" }}(bits);
}
