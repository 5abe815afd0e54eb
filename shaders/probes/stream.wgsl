// Reads, writes or copies memory, or runs STREAM's triad. A workgroup owns one span of a buffer, and in each step its
// invocations take UNROLL rows of neighbouring quads. To stay within a cache, steps wrap around a span and workgroups
// wrap around the spans; workgroups that share a span store the same values. A WIDE reader takes a quad as two
// 64-bit words, and two quads at once if it is alone in its workgroup.

#include "probes/pattern.wgsl"
#include "common/cpu/prefetch.wgsl"

struct Params {
    first_group: u32,
    spans: u32,
    // A power of two.
    span_quads: u32,
    steps: u32,
    // Where in the pattern a written buffer starts.
    origin: u32,
    scale: f32,
}

const IN_PAIRS = WIDE && WORKGROUP == 1u;

alias Loaded = {{ "vec4u" if not WIDE else "vec4<u64>" if WORKGROUP == 1 else "vec2<u64>" }};

#set inputs = {"write": [], "read": ["a"], "copy": ["a"], "triad": ["a", "b"]}[MODE]
@group(0) @binding(0) var<uniform> params: Params;
#for name in inputs
@group(0) @binding({{ loop.index }}) var<storage, read> {{ name }}: array<Loaded>;
#endfor
@group(0) @binding({{ inputs | length + 1 }}) var<storage, read_write> out: array<{{ "u32" if MODE == "read" else "vec4u" }}>;

#if MODE != "read"
fn result(at: u32) -> vec4u {
    #if MODE == "write"
    return pattern(params.origin + at);
    #elif MODE == "copy"
    return a[at];
    #else
    // The sums all have much the same exponent, so random bits are put back to keep them incompressible.
    let bits = a[at];
    return bitcast<vec4u>(as_floats(bits) + params.scale * as_floats(b[at])) ^ bits;
    #endif
}
#endif

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let span = (params.first_group + group.x) % params.spans;
    var sum = Loaded(0);
    for (var step = 0u; step < params.steps; step++) {
        let in_span = span * params.span_quads + ((step * (WORKGROUP * UNROLL)) & (params.span_quads - 1u));
        let at = in_span + select(0u, lane, WORKGROUP > 1u);
        #if MODE == "read"
        @unroll for (var row = 0u; row < select(UNROLL, UNROLL / 2u, IN_PAIRS); row++) {
            @unroll for (var line = 0u; line < select(0u, WORKGROUP, WIDE && !IN_PAIRS); line += 4u) {
                prefetch(bitcast<f32>(u32(a[in_span + (row * WORKGROUP + line)].x)));
            }
            sum += a[select(at, at / 2u, IN_PAIRS) + row * WORKGROUP];
        }
        #else
        var quads: array<vec4u, UNROLL>;
        @unroll for (var row = 0u; row < UNROLL; row++) {
            quads[row] = result(at + row * WORKGROUP);
        }
        @unroll for (var row = 0u; row < UNROLL; row++) {
            out[at + row * WORKGROUP] = quads[row];
        }
        #endif
    }
    #if WIDE
    let total = sum.x + sum.y{{ " + sum.z + sum.w" if WORKGROUP == 1 else "" }};
    out[span * WORKGROUP + lane] = u32(total) + u32(total >> 32u) + u32(after_prefetches(vec4f()).x);
    #elif MODE == "read"
    out[span * WORKGROUP + lane] = sum.x + sum.y + sum.z + sum.w;
    #endif
}
