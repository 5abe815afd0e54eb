// Copies the elements along one axis that `indices` name. An invocation owns a quad of the output.
//
// `x` may be one piece of a longer axis. The first piece's dispatch writes zeros for every element that it lacks, and the
// others overwrite the elements that they have, so an index out of range leaves zero.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in quads, and the number of those.
    grid: Shape,
    count: u32,
    columns: u32,
    // The axis, counted from the last, and the stride of `x` along it.
    axis: u32,
    step: u32,
    first_index: u32,
    length: u32,
}

fn invocation_main(number: u32) {
    var at = locate(number, params.grid);
    at.inner.x *= 4u;
    let count = min(params.columns - at.inner.x, 4u);
    let indices = indices_quad(index_of(params.indices, at), params.indices.inner.x, count) - params.first_index;
    let across = min(vec4(0u, 1u, 2u, 3u), vec4(count - 1u)) * select(params.x.inner.x, 0u, params.axis == 0u);
    let sources = index_of(params.x, with_index(at, params.axis, 0u)) + across + min(indices, vec4(params.length - 1u)) * params.step;

    let destination = index_of(params.out, at);
    #if out.is_read
    let others = out_quad(destination, params.out.inner.x, count);
    #else
    let others = vec4<out_Scalar>();
    #endif
    let values = vec4(x_at(sources.x), x_at(sources.y), x_at(sources.z), x_at(sources.w));
    out_put_quad(destination, params.out.inner.x, count, select(others, values, indices < vec4(params.length)));
}
