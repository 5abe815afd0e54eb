// Reads an aligned input of a plain dtype, a quad at a load.

#include "common/tensor/plain.wgsl"

fn T_nth_quad(number: u32) -> vec4<T_Scalar> {
    return T_decode(T_load(number));
}

fn T_packed_quad(index: u32, step: u32, count: u32) -> T_Packed {
    return T_load(index / 4u);
}

fn T_quad(index: u32, step: u32, count: u32) -> vec4<T_Scalar> {
    return T_nth_quad(index / 4u);
}

fn T_at(index: u32) -> T_Scalar {
    return T_nth_quad(index / 4u)[index % 4u];
}
