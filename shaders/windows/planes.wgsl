// The windows of each channel apart: a depthwise convolution, or the maximum or the mean of each. An invocation owns four
// neighbouring windows of a row. It takes a RUN of each one's taps at a time, and loads the pixels that they share once.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"
#include "common/keys.wgsl"
#include "common/windows.wgsl"
#set scalar_quads = activation.scalar_quads
#include "common/scalars.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in quads.
    grid: Shape,
    windows: Windows,
    count: u32,
    taps_down: u32,
    taps_across: u32,
    #if activation.scalar_quads
    scalars: Scalars,
    #endif
}

// The pixels under a run of four windows. With runs of 1 they are a stride apart, and else neighbours.
const PIXELS = 3u * STRIDE + RUN;

#if SUMMARY == "max"
// By their keys, no compiler can drop a NaN.
var<private> peaks = vec4(MINUS_INFINITY_KEY);

fn add_tap(at: Position, tap: u32, values: vec4f, on_image: vec4<bool>) {
    peaks = max(peaks, select(vec4u(), key_of_f32(values), on_image));
}

fn summary(at: Position, corner: vec2u) -> vec4f {
    return f32_of_key(peaks);
}
#elif SUMMARY == "mean"
var<private> sums: vec4f;

fn add_tap(at: Position, tap: u32, values: vec4f, on_image: vec4<bool>) {
    sums += select(vec4f(), values, on_image);
}

// The taps along one `axis` that count, for windows that start at `first`.
fn counted(first: vec4u, axis: u32, taps: u32) -> vec4f {
    let dilation = i32(params.windows.dilation[axis]);
    let end = i32(params.windows.size[axis] + select(0u, params.windows.after[axis], COUNTS_PADDING));
    let too_early = select((max(-vec4i(first), vec4i()) + dilation - 1) / dilation, vec4i(), COUNTS_PADDING);
    return vec4f(clamp((end - vec4i(first) + dilation - 1) / dilation, vec4i(), vec4(i32(taps))) - min(too_early, vec4(i32(taps))));
}

fn summary(at: Position, corner: vec2u) -> vec4f {
    let firsts = corner.x + vec4(0u, 1u, 2u, 3u) * params.windows.stride.x;
    let counts = counted(firsts, 0u, params.taps_across) * counted(vec4(corner.y), 1u, params.taps_down);
    // WGSL leaves 0 / 0 open.
    return bitcast<vec4f>(select(vec4(0x7fc00000u), bitcast<vec4u>(sums / counts), counts > vec4f()));
}
#else
var<private> sums: vec4f;

fn add_tap(at: Position, tap: u32, values: vec4f, on_image: vec4<bool>) {
    sums += weight_at(index_of(params.weight, at) + tap * params.weight.inner.x) * select(vec4f(), values, on_image);
}

fn summary(at: Position, corner: vec2u) -> vec4f {
    #if bias is defined
    sums += bias_at(index_of(params.bias, at));
    #endif
    return activation(sums);
}
#endif

fn invocation_main(number: u32) {
    var at = locate(number, params.grid);
    at.inner.x *= 4u;
    let plane = Position(vec4(0u, 0u, at.inner.zw), at.outer);
    let windows = params.windows;
    let corner = windows.origin + at.inner.xy * windows.stride;
    let gap = select(1u, windows.stride.x, RUN == 1u);

    for (var row = 0u; row < params.taps_down; row++) {
        let y = corner.y + row * windows.dilation.y;
        let start = index_of(params.image, plane) + min(y, windows.size.y - 1u) * params.image.inner.y;
        for (var first = 0u; first < params.taps_across; first += RUN) {
            var pixels: array<f32, PIXELS>;
            var on_image: array<bool, PIXELS>;
            @unroll for (var i = 0u; i < PIXELS; i++) {
                let x = corner.x + first * windows.dilation.x + i * gap;
                pixels[i] = image_at(start + min(x, windows.size.x - 1u) * params.image.inner.x);
                on_image[i] = all(vec2(x, y) < windows.size);
            }
            @unroll for (var i = 0u; i < RUN; i++) {
                add_tap(
                    plane,
                    row * params.taps_across + first + i,
                    vec4(pixels[i], pixels[i + STRIDE], pixels[i + 2u * STRIDE], pixels[i + 3u * STRIDE]),
                    vec4(on_image[i], on_image[i + STRIDE], on_image[i + 2u * STRIDE], on_image[i + 3u * STRIDE]),
                );
            }
        }
    }
    out_put_quad(index_of(params.out, at), params.out.inner.x, min(windows.count.x - at.inner.x, 4u), summary(plane, corner));
}
