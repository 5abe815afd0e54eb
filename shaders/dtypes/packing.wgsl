// A quad's bits as they lie in memory, for elements of each width. `pack` takes one element in each component.

alias Packed32 = vec4u;
alias Packed16 = vec2u;
alias Packed8 = u32;

fn pack32(bits: vec4u) -> Packed32 {
    return bits;
}

fn pack16(bits: vec4u) -> Packed16 {
    return bits.xz | (bits.yw << vec2(16u));
}

fn pack8(bits: vec4u) -> Packed8 {
    return bits.x | (bits.y << 8u) | (bits.z << 16u) | (bits.w << 24u);
}
