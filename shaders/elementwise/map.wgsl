// Any formula of strided tensors, which the plan gives as `apply`. Its arguments are the inputs, and then the outputs that
// are updated. An invocation moves quads: four neighbours along the first output's innermost stored axis, so that dense
// tensors take 16-byte loads and stores. With STEPS above 1, a workgroup owns a stretch of one row, and an invocation finds
// its place once for STEPS quads that are a workgroup apart.

#include "common/tensor.wgsl"
#set scalar_quads = apply.scalar_quads
#include "common/scalars.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in quads, or in stretches, and the number of those.
    grid: Shape,
    count: u32,
    columns: u32,
    #if apply.scalar_quads
    scalars: Scalars,
    #endif
}

const STRETCH = 4u * WORKGROUP * STEPS;

fn map_quad(at: Position) {
    let count = min(params.columns - at.inner.x, 4u);
    let result = apply(
        #for T in inputs + outputs if T.is_read
        T_quad(index_of(params.T, at), params.T.inner.x, count),
        #endfor
    );
    #for T in outputs
    T_put_quad(index_of(params.T, at), params.T.inner.x, count, result{{ ".y" ~ loop.index0 if loop.length > 1 else "" }});
    #endfor
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    #if STEPS == 1
    let quad = (params.first_group + group.x) * WORKGROUP + lane;
    if quad < params.count {
        var at = locate(quad, params.grid);
        at.inner.x *= 4u;
        map_quad(at);
    }
    #else
    var at = locate(params.first_group + group.x, params.grid);
    let end = min((at.inner.x + 1u) * STRETCH, params.columns);
    for (at.inner.x = at.inner.x * STRETCH + 4u * lane; at.inner.x < end; at.inner.x += 4u * WORKGROUP) {
        map_quad(at);
    }
    #endif
}
