// The upper half of an f16.

#include "dtypes/halves.wgsl"
#include "dtypes/rounding.wgsl"

fn decode_f8e5m2(bits: u32) -> vec4f {
    let even = unpack_halves((bits << 8u) & 0xff00ff00u);
    let odd = unpack_halves(bits & 0xff00ff00u);
    return vec4(even.x, odd.x, even.y, odd.y);
}

fn encode_f8e5m2(values: vec4f) -> vec4u {
    let x = narrow_float(values, 5u, 2u);
    return x.sign | select(min(x.rounded, vec4(0x7cu)), vec4(0x7eu), x.magnitude > vec4(0x7f800000u));
}
