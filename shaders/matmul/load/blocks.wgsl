// Runs of a block format that is stored along the depth. Each is a chunk, which the format decodes at once.

const T_IN_CHUNKS = true;

// The 32 values of a line from depth `k`, a multiple of 32.
fn T_run(start: u32, k: u32) -> array<vec4f, 8> {
    return T_chunk(start + k);
}
