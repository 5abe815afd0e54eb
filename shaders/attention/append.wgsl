// Copies `added` [batch, heads, n, d] into a cache, from each sequence's own position on. An invocation owns a quad.
// Whatever has no place there is dropped.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape of `added` with its last axis counted in quads, and the number of those.
    quads: Shape,
    count: u32,
    columns: u32,
    // The positions that a sequence has room for.
    capacity: u32,
    page_length: u32,
    page_count: u32,
}

fn invocation_main(number: u32) {
    var at = locate(number, params.quads);
    at.inner.x *= 4u;
    let count = min(params.columns - at.inner.x, 4u);
    let values = added_quad(index_of(params.added, at), params.added.inner.x, count);

    let first = positions_at(index_of(params.positions, at));
    if at.inner.y >= params.capacity - min(first, params.capacity) {
        return;
    }
    at.inner.y += first;
    #if pages is defined
    let entry = params.pages.offset + dot(params.pages.inner.xw, vec2(at.inner.y / params.page_length, at.inner.w));
    at.inner = vec4(at.inner.x, at.inner.y % params.page_length, at.inner.z, pages_at(entry));
    if at.inner.w >= params.page_count {
        return;
    }
    #endif
    out_put_quad(index_of(params.out, at), params.out.inner.x, count, values);
}
