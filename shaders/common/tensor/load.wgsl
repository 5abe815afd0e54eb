// An input's buffer. One load takes a whole quad of an aligned plain dtype, and else a word. Blocks that are whole
// vectors of 16 bytes are loaded as those, since a driver that checks bounds may not merge narrower loads.

alias T_Loaded = {{ "Packed" ~ T.bits if T.aligned and T.bits > 0 else "u32" }};

#if T.in_vectors
@group(0) @binding(T_BINDING) var<storage, read> T_data: array<vec4u>;

fn T_vector(number: u32) -> vec4u {
    return T_data[number];
}

fn T_load(number: u32) -> T_Loaded {
    return T_data[number / 4u][number % 4u];
}
#else
@group(0) @binding(T_BINDING) var<storage, read> T_data: array<T_Loaded>;

fn T_load(number: u32) -> T_Loaded {
    return T_data[number];
}
#endif
