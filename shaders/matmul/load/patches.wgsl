// Reads the patches of an image in place, for a convolution. `b` is [.., channels, pixels]. A line is one window. Its
// depth goes through a CHANNEL_RUN at one tap, then through the TAPS, and then through the runs. Padding reads as zeros.
//
// It gives what load/strided.wgsl and load/runs.wgsl do for an operand that is stored across its lines. With runs of
// channels, its pieces may lie along the depth instead.

#include "common/windows.wgsl"

const b_IS_LEFT = false;
const b_ALONG_DEPTH = B_ALONG_DEPTH;
const b_IN_CHUNKS = false;
const b_TILE_LINES = TILE_COLUMNS;

// Four neighbouring windows.
struct FourWindows {
    // The index and the place of each one's first tap.
    start: vec4u,
    x: vec4u,
    y: vec4u,
    // A bit for each tap that lies on the image, if a word holds them all.
    on_image: vec4u,
}

var<private> expected: array<FourWindows, 2>;

fn b_first_line(tile: Tile) -> u32 {
    return tile.column;
}

fn tap_place(tap: u32) -> vec2u {
    return vec2(tap % TAPS_ACROSS, tap / TAPS_ACROSS) * params.windows.dilation;
}

fn is_on_image(windows: FourWindows, tap: u32) -> vec4<bool> {
    let size = params.windows.size;
    return (windows.x + tap_place(tap).x < vec4(size.x)) & (windows.y + tap_place(tap).y < vec4(size.y));
}

fn b_four_lines(tile: Tile, line: u32) -> FourWindows {
    let numbers = params.first_column + min(line + vec4(0u, 1u, 2u, 3u), vec4(params.columns - 1u));
    let rows = numbers / params.windows.count.x;
    let x = params.windows.origin.x + (numbers - rows * params.windows.count.x) * params.windows.stride.x;
    // A channel may hold several images, one below the other.
    let images = rows / params.windows.count.y;
    let y = params.windows.origin.y + (rows - images * params.windows.count.y) * params.windows.stride.y;
    var windows = FourWindows(tile.b + (images * params.windows.size.y + y) * params.pitch + x, x, y, vec4u());
    for (var tap = 0u; tap < select(0u, TAPS, TAPS <= 32u); tap++) {
        windows.on_image |= select(vec4u(), vec4(1u << tap), is_on_image(windows, tap));
    }
    return windows;
}

fn b_expect(tile: Tile, line: u32, which: u32) {
    expected[which] = b_four_lines(tile, line);
}

fn expected_from(tile: Tile, line: u32) -> FourWindows {
    if (TILE_COLUMNS > 4u * WORKGROUP) & (line - tile.column >= 4u * WORKGROUP) {
        return expected[1];
    }
    return expected[0];
}

// One depth of four windows. Those in the padding have the index 0.
struct Tap {
    indices: vec4u,
    on_image: vec4<bool>,
}

// Depths beyond the end repeat earlier ones. In a run, `count` depths from this one are then still within the image.
fn find_tap(windows: FourWindows, k: u32, count: u32) -> Tap {
    let depth = min(k, params.depth - count);
    let tap = depth / CHANNEL_RUN % TAPS;
    let channel = depth / (CHANNEL_RUN * TAPS) * CHANNEL_RUN + depth % CHANNEL_RUN;
    let on_image = select(is_on_image(windows, tap), (windows.on_image & vec4(1u << tap)) != vec4u(), TAPS <= 32u);
    let distance = channel * params.b.inner.y + dot(tap_place(tap), vec2(1u, params.pitch));
    return Tap(select(vec4u(), windows.start + distance, on_image), on_image);
}

fn bits_at(indices: vec4u) -> vec4u {
    return vec4(b_bits(indices.x), b_bits(indices.y), b_bits(indices.z), b_bits(indices.w));
}

fn decoded(bits: vec4u, on_image: vec4<bool>) -> vec4f {
    return b_decode(b_pack(select(vec4u(), bits, on_image)));
}

fn b_across(windows: FourWindows, k: u32) -> vec4f {
    let tap = find_tap(windows, k, 1u);
    return decoded(bits_at(tap.indices), tap.on_image);
}

fn b_patch(tile: Tile, line: u32, k: u32, is_whole: bool) -> mat4x4f {
    let windows = expected_from(tile, line);
    var values: mat4x4f;
    #if CHANNEL_RUN > 1
    let tap = find_tap(windows, k, 4u);
    @unroll for (var i = 0u; i < 4u; i++) {
        values[i] = decoded(bits_at(tap.indices + i * params.b.inner.y), tap.on_image);
    }
    #else
    @unroll for (var i = 0u; i < 4u; i++) {
        values[i] = b_across(windows, k + i);
    }
    #endif
    return values;
}

// A piece is 16 channels of one window, or one depth of four windows. Its padding is cleared as it is staged, so that
// nothing waits for the loads before then.
const b_PIECE_QUADS = select(1u, 4u, B_ALONG_DEPTH);

struct b_Piece {
    bits: array<vec4u, b_PIECE_QUADS>,
    on_image: vec4<bool>,
}

fn b_fetch_piece(tile: Tile, line: u32, k: u32) -> b_Piece {
    let tap = find_tap(expected_from(tile, line), k, select(1u, 16u, B_ALONG_DEPTH));
    var piece: b_Piece;
    @unroll for (var i = 0u; i < b_PIECE_QUADS; i++) {
        piece.bits[i] = bits_at(select(tap.indices, tap.indices.x + (4u * i + vec4(0u, 1u, 2u, 3u)) * params.b.inner.y, B_ALONG_DEPTH));
    }
    piece.on_image = select(tap.on_image, tap.on_image.xxxx, B_ALONG_DEPTH);
    return piece;
}

fn b_piece_values(piece: b_Piece, k: u32) -> array<vec4f, b_PIECE_QUADS> {
    var values: array<vec4f, b_PIECE_QUADS>;
    @unroll for (var i = 0u; i < b_PIECE_QUADS; i++) {
        values[i] = decoded(piece.bits[i], piece.on_image & vec4(k < params.depth));
    }
    return values;
}

// The image is never aligned, so no bits are staged as they are.
fn b_piece_bits(piece: b_Piece, k: u32) -> b_Packed {
    return b_Packed();
}
