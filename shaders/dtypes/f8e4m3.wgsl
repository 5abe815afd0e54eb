// Eight bits, four of them exponent. It has no infinity, so finite values saturate.

#include "dtypes/rounding.wgsl"

fn decode_f8e4m3(bits: u32) -> vec4f {
    // Moved into an f16's fields, a value is 256 times too small, subnormals included.
    let pairs = vec2(bits << 8u, bits);
    let fields = (pairs >> vec2(1u)) & vec2(0x3f803f80u);
    // Only NaN has all seven bits set, so only it carries into the f16's top exponent bit.
    let nan = (fields + 0x00800080u) & vec2(0x40004000u);
    let halves = (pairs & vec2(0x80008000u)) | fields | nan;
    let even = unpack2x16float(halves.x);
    let odd = unpack2x16float(halves.y);
    return 256.0 * vec4(even.x, odd.x, even.y, odd.y);
}

fn encode_f8e4m3(values: vec4f) -> vec4u {
    let x = narrow_float(values, 4u, 3u);
    return x.sign | select(min(x.rounded, vec4(0x7eu)), vec4(0x7fu), x.magnitude >= vec4(0x7f800000u));
}
