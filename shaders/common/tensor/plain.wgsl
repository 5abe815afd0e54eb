// Connects a tensor of a plain dtype, whose elements are encoded one by one, with that dtype's file. The file gives
// `decode_NAME`, from a quad's packed bits to its values, and `encode_NAME`, from values to a component of bits each.

#include "dtypes/packing.wgsl"
#include "dtypes/" ~ T.dtype ~ ".wgsl"

alias T_Packed = Packed{{ T.bits }};

const T_PER_WORD = 32u / T_BITS;
const T_MASK = 0xffffffffu >> (32u - T_BITS);

fn T_pack(bits: vec4u) -> T_Packed {
    return pack{{ T.bits }}(bits);
}

fn T_decode(bits: T_Packed) -> vec4<T_Scalar> {
    return decode_{{ "raw" ~ T.bits if T.dtype == "raw" else T.dtype }}(bits);
}

fn T_encode(values: vec4<T_Scalar>) -> vec4u {
    return encode_{{ T.dtype }}(values);
}
