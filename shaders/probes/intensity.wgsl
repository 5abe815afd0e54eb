// Reads memory and does a chosen amount of arithmetic on it. A workgroup owns one span of a buffer. In each of its
// STEPS an invocation loads two pairs of quads, and rotates each pair `turns` x ROUNDS times, which is exact.

#include "probes/pattern.wgsl"

struct Params {
    first_group: u32,
    turns: u32,
    p: f32,
    q: f32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> quads: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let span = params.first_group + group.x;
    let p = vec4f(params.p);
    let q = vec4f(params.q);
    var sum = vec4f();
    for (var step = 0u; step < STEPS; step++) {
        let at = (span * STEPS + step) * (4u * WORKGROUP) + lane;
        var x0 = as_floats(quads[at]);
        var x1 = as_floats(quads[at + WORKGROUP]);
        var x2 = as_floats(quads[at + 2u * WORKGROUP]);
        var x3 = as_floats(quads[at + 3u * WORKGROUP]);
        #if ROUNDS > 0
        for (var turn = 0u; turn < params.turns; turn++) {
            @unroll for (var round = 0u; round < ROUNDS; round++) {
                x0 = fma(x2, p, x0);
                x1 = fma(x3, p, x1);
                x2 = fma(x0, q, x2);
                x3 = fma(x1, q, x3);
            }
        }
        #endif
        sum += (x0 + x1) + (x2 + x3);
    }
    out[span * WORKGROUP + lane] = sum.x + sum.y + sum.z + sum.w;
}
