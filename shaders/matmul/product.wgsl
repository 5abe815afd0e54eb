// What the matmul kernels share. Each is a core that multiplies, between a loader under load/ that reads its operands
// and the epilogue that stores its sums. `a` is [.., rows, depth], `b` is [.., depth, columns], and the result is
// [.., rows, columns]. A line is a row of `a` or a column of `b`.
//
// A kernel for a few rows may also have `norm` [depth], the weight of an RMS norm of `a`, and `c`, a second `b` whose
// product multiplies the first's. With `c`, a quad of sums is two of `b`'s and then the same two of `c`'s.
// Or it may have `b1` and `b2`, weights of any format whose columns follow those of `b` in the result.

#include "common/tensor.wgsl"
#include "matmul/epilogue.wgsl"
#include "matmul/load/experts.wgsl"
#set scalar_quads = activation.scalar_quads
#include "common/scalars.wgsl"
#for T in [a, b, c, b1, b2] | select("defined") if T.scalar == "f32"
    #if T.name == "b" and TAPS is defined
        #include "matmul/load/patches.wgsl"
    #else
        #include "matmul/load/strided.wgsl"
        #include "matmul/load/" ~ ("blocks" if B_IN_CHUNKS and T.bits == 0 else "runs") ~ ".wgsl"
    #endif
#endfor

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last two axes counted in tiles, and the number of those tiles.
    tiles: Shape,
    tile_count: u32,
    // Whether tiles are numbered down the columns, and `tiles` has those two axes swapped.
    rows_first: u32,
    rows: u32,
    columns: u32,
    depth: u32,
    alpha: f32,
    epsilon: f32,
    b1_first_column: u32,
    b2_first_column: u32,
    // For load/experts.wgsl.
    expert_axis: u32,
    first_expert: u32,
    experts: u32,
    #if activation.scalar_quads
    scalars: Scalars,
    #endif
    #if TAPS is defined
    @align(16) windows: Windows,
    pitch: u32,
    first_column: u32,
    #endif
}

// Where a tile's matrix starts in each tensor, and the tile's first row and column.
struct Tile {
    #for T in inputs + outputs
    T: u32,
    #endfor
    row: u32,
    column: u32,
    // Whether it has weights here. Without them, a core skips its walk along the depth.
    has_weights: bool,
}

// Where the first of four neighbouring lines starts, and how many of them exist.
struct FourLines {
    start: u32,
    count: u32,
}

fn find_tile(number: u32) -> Tile {
    let at = locate(number, params.tiles);
    let matrix = Position(vec4(0u, 0u, at.inner.zw), at.outer);
    let weights = find_weights(matrix);
    let place = select(at.inner.xy, at.inner.yx, params.rows_first != 0u);
    return Tile(
        #for T in inputs + outputs
        index_of(params.T, {{ "weights.at" if T.name in ["b", "c", "bias"] else "matrix" }}),
        #endfor
        place.y * TILE_ROWS,
        place.x * TILE_COLUMNS,
        weights.exist,
    );
}

// The depth that a core walks.
fn depth_of(tile: Tile) -> u32 {
    return select(0u, params.depth, tile.has_weights);
}

// Four instructions, where `sum + dot(a, b)` takes five.
fn add_dot(sum: f32, a: vec4f, b: vec4f) -> f32 {
    return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

// Which depths of the quad from `k` exist.
fn exists_from(k: u32) -> vec4<bool> {
    return k + select(vec4(0u, 1u, 2u, 3u), vec4u(), DEPTH_IN_QUADS) < vec4(params.depth);
}

// The quad to read for that from `k`, as its first depth and its count. Beyond the end, the last stands in.
fn quad_for(k: u32) -> vec2u {
    let first = min(k, (params.depth - 1u) & ~3u);
    return vec2(first, min(params.depth - first, 4u));
}

// A patch from depth `k`, with zeros for the depths beyond the end.
fn clip(values: mat4x4f, k: u32) -> mat4x4f {
    let exists = k + vec4(0u, 1u, 2u, 3u) < vec4(params.depth);
    return mat4x4(
        select(vec4f(), values[0], exists.x),
        select(vec4f(), values[1], exists.y),
        select(vec4f(), values[2], exists.z),
        select(vec4f(), values[3], exists.w),
    );
}
