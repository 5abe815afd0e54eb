// An input's buffer. One load takes a whole quad of an aligned plain dtype, and else a word.

alias T_Loaded = {{ "Packed" ~ T.bits if T.aligned and T.bits > 0 else "u32" }};

@group(0) @binding(T_BINDING) var<storage, read> T_data: array<T_Loaded>;

fn T_load(number: u32) -> T_Loaded {
    return T_data[number];
}
