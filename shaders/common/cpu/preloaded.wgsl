// An input that the kernel loads itself, so that it can start every load before it decodes the first. It copies 64-bit
// words from `T_memory` into `T_data`, and the tensor's functions then index that copy. The tensor is not aligned.
//
// A kernel asks for it with a map from tensors' names to the 64-bit words to hold, which it calls `preloaded`.

@group(0) @binding(T_BINDING) var<storage, read> T_memory: array<u64>;
var<private> T_data: array<u32, {{ 2 * preloaded[T.name] }}>;

fn T_load(number: u32) -> u32 {
    return T_data[number];
}

fn T_vector(number: u32) -> vec4u {
    return vec4(T_data[4u * number], T_data[4u * number + 1u], T_data[4u * number + 2u], T_data[4u * number + 3u]);
}
