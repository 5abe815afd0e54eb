// Rounding f32 to a float with fewer exponent bits, to nearest even. It is integer arithmetic, since `pack2x16float` may
// truncate.

struct Narrowed {
    // The result's sign bit, in its place.
    sign: vec4u,
    // The result's other bits, which run on past its largest finite value.
    rounded: vec4u,
    // The f32's bits without the sign.
    magnitude: vec4u,
}

fn narrow_float(values: vec4f, exponent_bits: u32, mantissa_bits: u32) -> Narrowed {
    let magnitude = bitcast<vec4u>(values) & vec4(0x7fffffffu);
    let sign = (bitcast<vec4u>(values) >> vec4(31u)) << vec4(exponent_bits + mantissa_bits);
    // The f32 exponent of the result's smallest normal value. Below it, each step down drops one more bit.
    let smallest_normal = 129u - (1u << (exponent_bits - 1u));
    let exponent = min(magnitude >> vec4(23u), vec4(smallest_normal));
    let dropped = min((23u - mantissa_bits + smallest_normal) - exponent, vec4(25u));
    let exact = magnitude + (1u << 23u) - (exponent << vec4(23u));
    let below_half = (vec4(1u) << (dropped - 1u)) - 1u;
    return Narrowed(sign, (exact + below_half + ((exact >> dropped) & vec4(1u))) >> dropped, magnitude);
}
