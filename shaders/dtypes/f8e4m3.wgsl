// Eight bits, four of them exponent. It has no infinity, so finite values saturate.

#include "dtypes/rounding.wgsl"

#if TRUSTS_SUBNORMALS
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
#else
fn decode_f8e4m3(bits: u32) -> vec4f {
    let fields = (vec2(bits << 8u, bits) >> vec2(1u)) & vec2(0x3f803f80u);
    // Only NaN has all seven bits set, so only it carries, and that fills the f16's exponent.
    let nan = ((fields + 0x00800080u) >> vec2(1u)) & vec2(0x20002000u);
    // With the exponent's bias raised to f16's, none is subnormal there, which a driver might flush.
    let even = unpack2x16float((fields.x + 0x20002000u) | nan.x);
    let odd = unpack2x16float((fields.y + 0x20002000u) | nan.y);
    let as_normal = vec4(even.x, odd.x, even.y, odd.y);
    // A subnormal has no implicit one, and twice the weight. Only for those is the second term the smaller.
    let magnitudes = min(as_normal, 2.0 * as_normal - 0x1p-6f);
    return bitcast<vec4f>(bitcast<vec4u>(magnitudes) | ((vec4(bits) << vec4(24u, 16u, 8u, 0u)) & vec4(0x80000000u)));
}
#endif

fn encode_f8e4m3(values: vec4f) -> vec4u {
    let x = narrow_float(values, 4u, 3u);
    return x.sign | select(min(x.rounded, vec4(0x7eu)), vec4(0x7fu), x.magnitude >= vec4(0x7f800000u));
}
