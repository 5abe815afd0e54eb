// IEEE half precision, without the `f16` feature.

#include "dtypes/halves.wgsl"
#include "dtypes/rounding.wgsl"

fn decode_f16(bits: vec2u) -> vec4f {
    return vec4(unpack_halves(bits.x), unpack_halves(bits.y));
}

fn encode_f16(values: vec4f) -> vec4u {
    let x = narrow_float(values, 5u, 10u);
    return x.sign | select(min(x.rounded, vec4(0x7c00u)), vec4(0x7e00u), x.magnitude > vec4(0x7f800000u));
}
