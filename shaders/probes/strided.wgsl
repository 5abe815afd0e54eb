// Reads one word in every `stride`. A workgroup owns UNROLL rows of such words, and an invocation one word in each row.

struct Params {
    first_group: u32,
    stride: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = (params.first_group + group.x) * (WORKGROUP * UNROLL) + lane;
    var sum = 0u;
    @unroll for (var row = 0u; row < UNROLL; row++) {
        sum += words[(first + row * WORKGROUP) * params.stride];
    }
    out[(params.first_group + group.x) * WORKGROUP + lane] = sum;
}
