// What the encoders of block formats share. An invocation owns one block of 32 values, and `out` is its bytes. The kernel
// gives `encode(address, quads)`.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"
#include "dtypes/f16.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape with its last axis counted in blocks, and the number of those blocks.
    blocks: Shape,
    count: u32,
}

fn invocation_main(block: u32) {
    var at = locate(block, params.blocks);
    let along = at.inner.x;
    at.inner.x = 0u;
    let step = params.source.inner.x;
    let first = index_of(params.source, at) + along * 32u * step;
    let address = index_of(params.out, at) + along * BLOCK_BYTES;

    var quads: array<vec4f, 8>;
    @unroll for (var i = 0u; i < 8u; i++) {
        quads[i] = vec4f(source_quad(first + 4u * i * step, step, 4u));
    }
    encode(address, quads);
}
