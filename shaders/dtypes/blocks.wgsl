// What the block formats share. common/tensor/read_blocks.wgsl says what a format's own file gives.

#include "dtypes/halves.wgsl"

// Sixteen neighbouring elements, each of which is `scale * code + offset`.
struct Slice {
    // A signed byte for each element, the first in the lowest, as `dot4I8Packed` takes them.
    codes: vec4u,
    scale: f32,
    offset: f32,
}

// The upper half of each of `low`, followed by the lower half of the next word.
fn middle_words(low: vec4u, high: vec4u) -> vec4u {
    return (low >> vec4(16u)) | (high << vec4(16u));
}

// The four bits from bit `shift` of each byte.
fn nibbles(words: vec4u, shift: u32) -> vec4u {
    return (words >> vec4(shift)) & vec4(0x0f0f0f0fu);
}

// GPUs convert a whole unsigned byte in one step.
fn unsigned_bytes(word: u32) -> vec4f {
    return vec4f((vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu));
}

fn signed_bytes(word: u32) -> vec4f {
    return vec4f((vec4(bitcast<i32>(word)) << vec4(24u, 16u, 8u, 0u)) >> vec4(24u));
}
