// Reads any input of a plain dtype, an element at a load.

#include "common/tensor/plain.wgsl"

fn T_bits(index: u32) -> u32 {
    #if T.bits == 32
    return T_load(index);
    #else
    return (T_load(index / T_PER_WORD) >> (index % T_PER_WORD * T_BITS)) & T_MASK;
    #endif
}

fn T_at(index: u32) -> T_Scalar {
    return T_decode(T_Packed(T_bits(index))).x;
}

fn T_packed_quad(index: u32, step: u32, count: u32) -> T_Packed {
    let at = index + min(vec4(0u, 1u, 2u, 3u), vec4(count - 1u)) * step;
    return T_pack(vec4(T_bits(at.x), T_bits(at.y), T_bits(at.z), T_bits(at.w)));
}

fn T_quad(index: u32, step: u32, count: u32) -> vec4<T_Scalar> {
    return T_decode(T_packed_quad(index, step, count));
}
