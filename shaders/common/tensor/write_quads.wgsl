// Writes an aligned output, a quad at a store.

#include "common/tensor/plain.wgsl"

@group(0) @binding(T_BINDING) var<storage, read_write> T_data: array<T_Packed>;

fn T_put_quad(index: u32, step: u32, count: u32, values: vec4<T_Scalar>) {
    T_data[index / 4u] = T_pack(T_encode(values));
}
