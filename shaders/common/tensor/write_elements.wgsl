// Writes any output, an element at a store.

#include "common/tensor/plain.wgsl"

#if T.bits == 32
@group(0) @binding(T_BINDING) var<storage, read_write> T_data: array<u32>;

fn T_put_bits(index: u32, bits: u32) {
    T_data[index] = bits;
}
#else
@group(0) @binding(T_BINDING) var<storage, read_write> T_data: array<atomic<u32>>;

// Another invocation may be writing the rest of the word.
fn T_put_bits(index: u32, bits: u32) {
    let shift = index % T_PER_WORD * T_BITS;
    atomicAnd(&T_data[index / T_PER_WORD], ~(T_MASK << shift));
    atomicOr(&T_data[index / T_PER_WORD], bits << shift);
}
#endif

fn T_put(index: u32, value: T_Scalar) {
    T_put_bits(index, T_encode(vec4(value)).x);
}

fn T_put_quad(index: u32, step: u32, count: u32, values: vec4<T_Scalar>) {
    let bits = T_encode(values);
    T_put_bits(index, bits.x);
    if count > 1u {
        T_put_bits(index + step, bits.y);
    }
    if count > 2u {
        T_put_bits(index + 2u * step, bits.z);
    }
    if count > 3u {
        T_put_bits(index + 3u * step, bits.w);
    }
}
