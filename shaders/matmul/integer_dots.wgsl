// Products of 8-bit integers, four multiply-adds to an instruction. `b` is a block format, whose codes are multiplied as
// they are, and `a` and `a_scales` are the bytes that matmul/narrow.wgsl makes. Floats appear once for each scale.
//
// A workgroup owns a tile of the output and stages one chunk of 32 at a time, with a slice of `b` for each invocation.
// An invocation keeps the sums of ROWS rows and four neighbouring columns.

#include "matmul/product.wgsl"

const ACROSS = TILE_COLUMNS / 4u;
// Neighbours stage the two slices of a line. Sixteen spare words put those in different banks.
const A_PITCH = TILE_ROWS + 4u;
const B_PITCH = TILE_COLUMNS + 4u;
const FACTOR_PITCH = TILE_COLUMNS + 8u;

var<workgroup> a_codes: array<vec4u, 2u * A_PITCH>;
var<workgroup> a_factors: array<vec4f, TILE_ROWS>;
// The first columns of all quads come first, then the second ones, so that neighbours read neighbouring banks.
var<workgroup> b_staged: array<vec4u, 2u * B_PITCH>;
// The scale and the offset of each slice.
var<workgroup> b_factors: array<vec2f, FACTOR_PITCH + TILE_COLUMNS>;

var<private> sums: array<vec4f, ROWS>;

// The next chunk waits in registers while the staged one is multiplied, which hides the latency of memory.
struct Fetched {
    codes: vec4u,
    factors: vec4f,
    weights: b_Piece,
}

fn fetch(tile: Tile, lane: u32, k: u32) -> Fetched {
    let row = min(tile.row + lane / 2u % TILE_ROWS, params.rows - 1u);
    let chunk = min(k, params.depth - 32u);
    let column = lane / 2u % ACROSS * 4u + lane / 2u / ACROSS;
    return Fetched(
        a_quad(tile.a + row * params.a.inner.y + lane % 2u * 4u + chunk / 4u, 1u, 4u),
        a_scales_quad(tile.a_scales + row * params.a_scales.inner.y + chunk / 8u, 1u, 4u),
        b_fetch_piece(tile, tile.column + column, chunk + 16u * (lane % 2u)),
    );
}

fn stage(fetched: Fetched, lane: u32) {
    let which = lane % 2u;
    let line = lane / 2u;
    if line < TILE_ROWS {
        a_codes[which * A_PITCH + line] = fetched.codes;
        if which == 0u {
            a_factors[line] = fetched.factors;
        }
    }
    let slice = b_slice_of(fetched.weights);
    // Where one code always stands for zero, taking it from each byte leaves no offset.
    let centred = (slice.codes + u32(128 - b_ZERO) * 0x01010101u) ^ vec4(0x80808080u);
    b_staged[which * B_PITCH + line] = select(centred, slice.codes, b_ZERO == 0);
    b_factors[which * FACTOR_PITCH + line] = vec2(slice.scale, slice.offset);
}

fn add_dots(sum: i32, a: vec4u, b: vec4u) -> i32 {
    return sum + dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w);
}

// Adds the staged slices from `first` that share their scales, for the invocation at `x` and `y`.
fn multiply(first: u32, x: u32, y: u32) {
    const SLICES = 2u / b_SCALES;
    var codes: array<array<vec4u, SLICES>, 4>;
    var scales: vec4f;
    var offsets: vec4f;
    @unroll for (var column = 0u; column < 4u; column++) {
        let place = x + (first * B_PITCH + column * ACROSS);
        codes[column][0] = b_staged[place];
        codes[column][SLICES - 1u] = b_staged[place + (SLICES - 1u) * B_PITCH];
        let factors = b_factors[x + (first * FACTOR_PITCH + column * ACROSS)];
        scales[column] = factors.x;
        offsets[column] = factors.y;
    }
    @unroll for (var row = 0u; row < ROWS; row++) {
        var dots = vec4i();
        @unroll for (var slice = 0u; slice < SLICES; slice++) {
            let a = a_codes[y * ROWS + ((first + slice) * A_PITCH + row)];
            dots = vec4(
                add_dots(dots.x, a, codes[0][slice]), add_dots(dots.y, a, codes[1][slice]),
                add_dots(dots.z, a, codes[2][slice]), add_dots(dots.w, a, codes[3][slice]),
            );
        }
        let factors = a_factors[y * ROWS + row];
        sums[row] = fma(vec4f(dots), scales * factors.x, sums[row]);
        if !b_SIGNED && b_ZERO == 0 {
            sums[row] = fma(offsets, vec4(factors[select(1u + first, 3u, SLICES == 2u)]), sums[row]);
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = find_tile(params.first_group + group.x);
    let x = lane % ACROSS;
    let y = lane / ACROSS;
    var fetched = fetch(tile, lane, 0u);
    for (var k = 0u; k < depth_of(tile); k += 32u) {
        if SAVES_REGISTERS {
            fetched = fetch(tile, lane, k);
        }
        stage(fetched, lane);
        workgroupBarrier();
        if !SAVES_REGISTERS {
            fetched = fetch(tile, lane, k + 32u);
        }
        @unroll for (var first = 0u; first < b_SCALES; first++) {
            multiply(first, x, y);
        }
        workgroupBarrier();
    }
    @unroll for (var row = 0u; row < ROWS; row++) {
        store(tile, tile.row + y * ROWS + row, tile.column + 4u * x, 4u, sums[row]);
    }
}
