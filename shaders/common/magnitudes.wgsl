// Scaling values to fit f16, whatever their size.

// Magnitudes are compared by their bits, which puts NaN above all.
fn largest_bits(so_far: u32, values: vec4f) -> u32 {
    let bits = bitcast<vec4u>(values) & vec4(0x7fffffffu);
    return max(so_far, max(max(bits.x, bits.y), max(bits.z, bits.w)));
}

// The power of two that brings a magnitude to just under 2^15, and its inverse. Both stay normal numbers.
fn fitting_scales(bits: u32) -> vec2f {
    let exponent = max(bits >> 23u, 15u) - 14u;
    return bitcast<vec2f>(vec2(254u - exponent, exponent) << vec2(23u));
}
