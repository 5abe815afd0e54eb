// Runs of any operand that has no chunks along the depth, a quad at a time.

const T_IN_CHUNKS = false;

// The 32 values of a line from depth `k`, a multiple of 32.
fn T_run(start: u32, k: u32) -> array<vec4f, 8> {
    var quads: array<vec4f, 8>;
    @unroll for (var i = 0u; i < 8u; i++) {
        quads[i] = T_along(start, k + 4u * i, 4u);
    }
    return quads;
}

// A piece is what an invocation loads ahead, and stages later: here a quad, along the depth or across the lines.
const T_PIECE_QUADS = 1u;
alias T_Piece = T_Packed;

fn T_fetch_piece(tile: Tile, line: u32, k: u32) -> T_Piece {
    if T_ALONG_DEPTH {
        return T_packed_quad(T_line(tile, line) + quad_for(k).x * T_depth_step(), T_depth_step(), quad_for(k).y);
    }
    let lines = T_four_lines(tile, line);
    return T_packed_quad(lines.start + min(k, params.depth - 1u) * T_depth_step(), T_line_step(), lines.count);
}

// With zeros for a whole quad beyond the end. Those are zero bits in every dtype, and there are fewer bits than values.
fn T_piece_bits(piece: T_Piece, k: u32) -> T_Packed {
    return select(T_Piece(), piece, k < params.depth);
}

// With zeros for each value beyond the end.
fn T_piece_values(piece: T_Piece, k: u32) -> array<vec4f, 1> {
    if T_ALIGNED || !T_ALONG_DEPTH {
        return array(T_decode(T_piece_bits(piece, k)));
    }
    return array(select(vec4f(), T_decode(piece), k + vec4(0u, 1u, 2u, 3u) < vec4(params.depth)));
}
