// Runs of any operand that has no chunks along the depth, a quad at a time.

const T_IN_CHUNKS = false;

// The 32 values of a line from depth `k`, a multiple of 32.
fn T_run(start: u32, k: u32) -> array<vec4f, 8> {
    var quads: array<vec4f, 8>;
    @unroll for (var i = 0u; i < 8u; i++) {
        quads[i] = T_along(start, k + 4u * i, 4u);
    }
    return quads;
}
