// Reads workgroup memory. Neighbouring invocations read elements `stride` apart, which decides how many of them meet
// in one bank. An element is WIDTH words.

#include "probes/pattern.wgsl"

struct Params {
    first_group: u32,
    steps: u32,
    stride: u32,
    // How far each step moves on. It is known only at run time, so that no load can be reused.
    hop: u32,
}

alias Element = {{ "vec4u" if WIDTH == 4 else "u32" }};

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

var<workgroup> tile: array<Element, LENGTH>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var at = lane; at < LENGTH; at += WORKGROUP) {
        tile[at] = pattern(at){{ "" if WIDTH == 4 else ".x" }};
    }
    workgroupBarrier();
    var sum = Element();
    for (var step = 0u; step < params.steps; step++) {
        let at = (lane * params.stride + step * params.hop) % (LENGTH / 2u);
        @unroll for (var row = 0u; row < UNROLL; row++) {
            sum += tile[at + row * LENGTH / 2u / UNROLL];
        }
    }
    out[(params.first_group + group.x) * WORKGROUP + lane] = {{ "sum.x + sum.y + sum.z + sum.w" if WIDTH == 4 else "sum" }};
}
