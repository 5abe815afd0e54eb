// Products on matrix units. A workgroup owns a tile of the output and stages DEPTH steps of both operands, with zeros
// beyond the last, so that every cooperative load is of a whole fragment. Every invocation stages pieces of both, and
// loads the next ones while these are multiplied.
//
// The tile is divided into jobs of JOB_ROWS x JOB_COLUMNS, and a subgroup keeps one job's sums in fragments. There is a job
// for each subgroup at the widest. If the driver makes them narrower, the surplus ones only help with staging.

enable f16;
enable wgpu_cooperative_matrix;

#include "matmul/product.wgsl"
#include "common/fragments.wgsl"
#set down, across = range(JOB_ROWS // SIDE), range(JOB_COLUMNS // SIDE)

const DEPTH = 32u;
const JOBS_ACROSS = TILE_COLUMNS / JOB_COLUMNS;
const JOBS = TILE_ROWS / JOB_ROWS * JOBS_ACROSS;

// Sums leave their fragments a strip of SIDE x STRIP_COLUMNS of each job at a time.
const STRIPS_ACROSS = JOB_COLUMNS / STRIP_COLUMNS;
const STRIP_QUADS = SIDE * STRIP_COLUMNS / 4u;
const SUM_CELLS = JOBS * STRIP_QUADS * QUAD_CELLS;

#for T in [a, b]
    #include "common/fragments/cells.wgsl"
    #include "common/fragments/elements.wgsl"
// An operand is staged the way that it is stored.
const T_WIDTH = select(T_TILE_LINES, DEPTH, T_ALONG_DEPTH);
const T_PITCH = T_WIDTH / 4u * QUAD_CELLS + SPARE_CELLS;
const T_PIECES = T_TILE_LINES * DEPTH / 4u / T_PIECE_QUADS;
const T_ROUNDS = (T_PIECES + WORKGROUP - 1u) / WORKGROUP;

var<workgroup> T_cells: array<Cell, T_PITCH * select(DEPTH, T_TILE_LINES, T_ALONG_DEPTH)>;
var<private> T_fetched: array<T_Piece, T_ROUNDS>;

// The cell of a line of the tile, at one of the staged depths. The one of them that runs along the cells starts a quad.
fn T_cell(line: u32, step: u32) -> u32 {
    return select(step * T_PITCH + line / 4u * QUAD_CELLS, line * T_PITCH + step / 4u * QUAD_CELLS, T_ALONG_DEPTH);
}

// The line and the depth at which piece `number` starts.
fn T_place(number: u32) -> vec2u {
    const LENGTH = 4u * T_PIECE_QUADS;
    let stored = vec2(number % (T_WIDTH / LENGTH) * LENGTH, number / (T_WIDTH / LENGTH));
    // Neighbours take lines that are SPREAD / 2 apart, the nearest whose cells lie in different banks.
    const SPREAD = min({{ 8 if not SCALAR_FRAGMENTS else 32 if ELEMENT == "f16" else 2 }}u, T_TILE_LINES);
    let line = stored.y / SPREAD * SPREAD + stored.y % 2u * (SPREAD / 2u) + stored.y % SPREAD / 2u;
    return select(stored, vec2(line, stored.x), T_ALONG_DEPTH);
}

fn T_fetch_pieces(tile: Tile, lane: u32, k: u32) {
    @unroll for (var round = 0u; round < T_ROUNDS; round++) {
        let place = T_place(lane % T_PIECES) + T_place(round * WORKGROUP);
        T_fetched[round] = T_fetch_piece(tile, T_first_line(tile) + place.x, k + place.y);
    }
}

fn T_stage(lane: u32, k: u32) {
    if (T_PIECES < WORKGROUP) & (lane >= T_PIECES) {
        return;
    }
    let own = T_place(lane);
    @unroll for (var round = 0u; round < T_ROUNDS; round++) {
        let ahead = T_place(round * WORKGROUP);
        let values = T_piece_values(T_fetched[round], k + own.y + ahead.y);
        let packed = T_piece_bits(T_fetched[round], k + own.y + ahead.y);
        @unroll for (var i = 0u; i < T_PIECE_QUADS; i++) {
            T_put_cells(T_cell(own.x, own.y) + (T_cell(ahead.x, ahead.y) + i * QUAD_CELLS), T_elements(packed, values[i]));
        }
    }
}
#endfor

fn job_origin(job: u32) -> vec2u {
    return vec2(job % JOBS_ACROSS * JOB_COLUMNS, job / JOBS_ACROSS * JOB_ROWS);
}

// Stores strip number `strip` of each job.
fn store_strips(tile: Tile, lane: u32, strip: u32) {
    let corner = vec2(tile.column + strip % STRIPS_ACROSS * STRIP_COLUMNS, tile.row + strip / STRIPS_ACROSS * SIDE);
    for (var quad = lane; quad < JOBS * STRIP_QUADS; quad += WORKGROUP) {
        let at = corner + job_origin(quad / STRIP_QUADS) + vec2(4u * quad % STRIP_COLUMNS, 4u * quad / STRIP_COLUMNS % SIDE);
        store(tile, at.y, at.x, 4u, sum_quad(quad * QUAD_CELLS));
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32, @builtin(subgroup_id) job: u32) {
    const STRIP_PITCH = STRIP_COLUMNS / 4u * QUAD_CELLS;
    let tile = find_tile(params.first_group + group.x);
    let has_job = u32(HAS_ONE_WIDTH | (job < JOBS));
    let origin = job_origin(job);
    b_expect(tile, tile.column + b_place(lane).x, 0u);
    a_fetch_pieces(tile, lane, 0u);
    b_fetch_pieces(tile, lane, 0u);

    // Zeros come from memory, since a fragment's own zero value is not dependable on Metal.
    for (var cell = lane; cell < SIDE * STRIP_PITCH; cell += WORKGROUP) {
        sum_cells[cell] = SumCell();
    }
    workgroupBarrier();
    let zeros = coopLoadT<Sums>(&sum_cells[0], STRIP_PITCH);
    #for y in down
        #for x in across
    var sums{{ y }}_{{ x }} = zeros;
        #endfor
    #endfor
    // The loop has no turn, and so no barrier, for a tile without an expert.
    workgroupBarrier();

    for (var k = 0u; k < depth_of(tile); k += DEPTH) {
        a_stage(lane, k);
        b_stage(lane, k);
        workgroupBarrier();
        a_fetch_pieces(tile, lane, k + DEPTH);
        b_fetch_pieces(tile, lane, k + DEPTH);
        for (var step = 0u; step < DEPTH * has_job; step += SIDE) {
            #for x in across
            let right{{ x }} = coopLoad{{ "" if B_ALONG_DEPTH else "T" }}<Right>(&b_cells[b_cell(origin.x + {{ x }}u * SIDE, step)], b_PITCH);
            #endfor
            #for y in down
            let left{{ y }} = coopLoad{{ "T" if A_ALONG_DEPTH else "" }}<Left>(&a_cells[a_cell(origin.y + {{ y }}u * SIDE, step)], a_PITCH);
                #for x in across
            sums{{ y }}_{{ x }} = coopMultiplyAdd(left{{ y }}, right{{ x }}, sums{{ y }}_{{ x }});
                #endfor
            #endfor
        }
        workgroupBarrier();
    }

    // In a loop, so that the epilogue is compiled once.
    for (var strip = 0u; strip < JOB_ROWS / SIDE * STRIPS_ACROSS; strip++) {
        #for y in down
            #for x in across
        for (var once = 0u; once < has_job * u32(strip == {{ y }}u * STRIPS_ACROSS + {{ x }}u * SIDE / STRIP_COLUMNS); once++) {
            let first = job * SIDE * STRIP_PITCH + {{ x }}u * FRAGMENT_CELLS % STRIP_PITCH;
            coopStoreT(sums{{ y }}_{{ x }}, &sum_cells[first], STRIP_PITCH);
        }
            #endfor
        #endfor
        workgroupBarrier();
        store_strips(tile, lane, strip);
        workgroupBarrier();
    }
}
