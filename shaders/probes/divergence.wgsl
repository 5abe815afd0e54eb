// Sends neighbouring invocations down `paths` different branches of equal length. Each branch squares four values and
// subtracts its own constant until they settle, so the result shows which branch ran.

struct Params {
    first_group: u32,
    steps: u32,
    paths: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var x = vec4f(0.1, 0.2, 0.3, 0.4) + f32(lane) / 1024.0;
    switch lane % params.paths {
        #for path in range(PATHS)
        case {{ path }}u: {
            for (var step = 0u; step < params.steps; step++) {
                @unroll for (var round = 0u; round < ROUNDS; round++) {
                    x = fma(x, x, vec4f(-{{ path + 1 }}.0 / f32(8u * PATHS)));
                }
            }
        }
        #endfor
        default: {}
    }
    out[(params.first_group + group.x) * WORKGROUP + lane] = x.x + x.y + x.z + x.w;
}
