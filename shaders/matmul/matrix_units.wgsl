// Products on matrix units. A workgroup owns a tile of the output and stages DEPTH steps of both operands as f16, with
// zeros beyond the last, so that every cooperative load is of a whole fragment. The tile is divided into jobs of
// JOB_ROWS x JOB_COLUMNS, and a subgroup keeps one job's f32 sums in fragments.
//
// The subgroup width is only known when the kernel runs. With too few subgroups the jobs take several rounds, and
// surplus ones only help with staging. naga allows no fragment under an `if`, so those skip work by empty loops.

enable f16;
enable wgpu_cooperative_matrix;

#include "matmul/product.wgsl"
#set down, across = range(32 // SIDE), range(JOB_COLUMNS // SIDE)

const DEPTH = 32u;
const JOB_ROWS = 32u;
const JOBS_ACROSS = TILE_COLUMNS / JOB_COLUMNS;
const JOBS = TILE_ROWS / JOB_ROWS * JOBS_ACROSS;

alias Left = coop_mat{{ SIDE }}x{{ SIDE }}<f16, A>;
alias Right = coop_mat{{ SIDE }}x{{ SIDE }}<f16, B>;
alias Sums = coop_mat{{ SIDE }}x{{ SIDE }}<f32, C>;

// Sums leave their fragments through a 16 x 16 square for each job.
var<workgroup> squares: array<f32, JOBS * 256u>;

#for T in [a, b]
// An operand is staged the way that it is stored. The pitch has 16 spare bytes, against bank conflicts.
const T_WIDTH = select(T_TILE_LINES, DEPTH, T_ALONG_DEPTH);
const T_PITCH = T_WIDTH + 8u;
const T_RUN = select(4u, 32u, T_IN_CHUNKS);
const T_RUNS = T_TILE_LINES * DEPTH / T_RUN;

var<workgroup> T_tile: array<f16, T_PITCH * select(DEPTH, T_TILE_LINES, T_ALONG_DEPTH)>;

// The place in `T_tile` of a line of the tile, at one of the staged depths.
fn T_staged(line: u32, step: u32) -> u32 {
    return select(step * T_PITCH + line, line * T_PITCH + step, T_ALONG_DEPTH);
}

fn T_stage_run(tile: Tile, line: u32, step: u32, k: u32) {
    var quads: array<vec4f, 8>;
    let depth = k + step;
    if T_IN_CHUNKS {
        quads = T_run(T_line(tile, T_first_line(tile) + line), k);
    } else if T_ALONG_DEPTH {
        let first = min(depth, (params.depth - 1u) & ~3u);
        let values = T_along(T_line(tile, T_first_line(tile) + line), first, min(params.depth - first, 4u));
        quads[0] = select(vec4f(), values, depth + vec4(0u, 1u, 2u, 3u) < vec4(params.depth));
    } else {
        let values = T_across(T_four_lines(tile, T_first_line(tile) + line), min(depth, params.depth - 1u));
        quads[0] = select(vec4f(), values, depth < params.depth);
    }
    @unroll for (var i = 0u; i < T_RUN; i++) {
        T_tile[T_staged(line, step) + i] = f16(quads[i / 4u][i % 4u]);
    }
}

fn T_stage(tile: Tile, lane: u32, k: u32) {
    @unroll for (var first = 0u; first < T_RUNS; first += WORKGROUP) {
        let number = lane + first;
        if number < T_RUNS {
            let stored = vec2(number % (T_WIDTH / T_RUN) * T_RUN, number / (T_WIDTH / T_RUN));
            let place = select(stored, stored.yx, T_ALONG_DEPTH);
            T_stage_run(tile, place.x, place.y, k);
        }
    }
}
#endfor

fn job_origin(job: u32) -> vec2u {
    return vec2(job % JOBS_ACROSS * JOB_COLUMNS, job / JOBS_ACROSS * JOB_ROWS);
}

// Stores the square at `corner` of each job in `first_job..end_job`.
fn store_squares(tile: Tile, lane: u32, first_job: u32, end_job: u32, corner: vec2u) {
    for (var quad = first_job * 64u + lane; quad < end_job * 64u; quad += WORKGROUP) {
        let at = job_origin(quad / 64u) + corner + vec2(quad % 4u * 4u, quad / 4u % 16u);
        let sums = vec4(squares[4u * quad], squares[4u * quad + 1u], squares[4u * quad + 2u], squares[4u * quad + 3u]);
        store(tile, tile.row + at.y, tile.column + at.x, 4u, sums);
    }
}

// Each fragment is a variable of its own, since no back end promises arrays of them.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    let tile = find_tile(params.first_group + group.x);
    for (var first_job = 0u; first_job < JOBS; first_job += subgroups) {
        let job = first_job + subgroup;
        let has_job = u32(job < JOBS);
        let origin = job_origin(job);

        // Zeros come from memory, since a fragment's own zero value is not dependable on Metal.
        for (var i = lane; i < 256u; i += WORKGROUP) {
            squares[i] = 0.0;
        }
        workgroupBarrier();
        let zeros = coopLoadT<Sums>(&squares[0], 16u);
        #for y in down
            #for x in across
        var sums{{ y }}_{{ x }} = zeros;
            #endfor
        #endfor

        for (var k = 0u; k < params.depth; k += DEPTH) {
            a_stage(tile, lane, k);
            b_stage(tile, lane, k);
            workgroupBarrier();
            for (var step = 0u; step < DEPTH * has_job; step += SIDE) {
                #set load_left = "coopLoadT" if A_ALONG_DEPTH else "coopLoad"
                #set load_right = "coopLoad" if B_ALONG_DEPTH else "coopLoadT"
                #for x in across
                let right{{ x }} = {{ load_right }}<Right>(&b_tile[b_staged(origin.x + {{ x }}u * SIDE, step)], b_PITCH);
                #endfor
                #for y in down
                let left{{ y }} = {{ load_left }}<Left>(&a_tile[a_staged(origin.y + {{ y }}u * SIDE, step)], a_PITCH);
                    #for x in across
                sums{{ y }}_{{ x }} = coopMultiplyAdd(left{{ y }}, right{{ x }}, sums{{ y }}_{{ x }});
                    #endfor
                #endfor
            }
            workgroupBarrier();
        }

        #for square in range(2 * JOB_COLUMNS // 16)
            #set top, left = square // (JOB_COLUMNS // 16) * 16, square % (JOB_COLUMNS // 16) * 16
        for (var once = 0u; once < has_job; once++) {
            #for y in range(0, 16, SIDE)
                #for x in range(0, 16, SIDE)
            coopStoreT(sums{{ (top + y) // SIDE }}_{{ (left + x) // SIDE }}, &squares[job * 256u + {{ y * 16 + x }}u], 16u);
                #endfor
            #endfor
        }
        workgroupBarrier();
        store_squares(tile, lane, first_job, min(first_job + subgroups, JOBS), vec2({{ left }}u, {{ top }}u));
        workgroupBarrier();
        #endfor
    }
}
