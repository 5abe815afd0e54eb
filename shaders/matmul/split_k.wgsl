// The last step of split-K: adds up the partial sums over each part of the depth, in a fixed order. An invocation owns
// four neighbours in a row of the output. Each row of `partials` holds `depth` partial rows, one after another.

#include "matmul/product.wgsl"

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let number = (params.first_group + group.x) * WORKGROUP + lane;
    if number >= params.tile_count {
        return;
    }
    let tile = find_tile(number);
    let count = min(params.columns - tile.column, 4u);
    let start = tile.partials + tile.row * params.partials.inner.y + tile.column;
    var sums = vec4f();
    // Four at a time, so that they wait for memory together.
    for (var first = 0u; first < params.depth; first += 4u) {
        @unroll for (var i = 0u; i < 4u; i++) {
            let part = partials_quad(start + min(first + i, params.depth - 1u) * params.columns, 1u, count);
            sums += select(vec4f(), part, first + i < params.depth);
        }
    }
    store(tile, tile.row, tile.column, 4u, sums);
}
