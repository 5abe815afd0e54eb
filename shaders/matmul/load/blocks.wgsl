// Runs of a block format that is stored along the depth. Each is a chunk, which the format decodes at once.

const T_IN_CHUNKS = true;

// The 32 values of a line from depth `k`, a multiple of 32.
fn T_run(start: u32, k: u32) -> array<vec4f, 8> {
    return T_chunk(start + k);
}

// A piece is what an invocation loads ahead, and stages later: here a slice. Beyond the end, the last stands in.
const T_PIECE_QUADS = 4u;
alias T_Piece = T_Raw;

fn T_fetch_piece(tile: Tile, line: u32, k: u32) -> T_Piece {
    let index = T_line(tile, line) + min(k, params.depth - 16u);
    return T_fetch(index / 32u, index / 16u % 2u);
}

fn T_piece_values(piece: T_Piece, k: u32) -> mat4x4f {
    return T_values(piece);
}

// A slice has no bits that could be staged as they are.
fn T_piece_bits(piece: T_Piece, k: u32) -> T_Packed {
    return T_Packed();
}
