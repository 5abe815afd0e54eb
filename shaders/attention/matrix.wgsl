// FlashAttention on matrix units. A workgroup owns ROWS rows and walks their keys KEYS at a time. A job is SIDE of those
// rows, and its subgroup keeps their queries and their weighted sums in fragments from start to end. There is a job for
// each subgroup at the widest. If the driver makes them narrower, the surplus ones only help with the rest.
//
// A fragment has no access to its elements, so the scores go through workgroup memory, where PER_ROW invocations share a
// row's softmax. The sums must too when they are rescaled. To make that rare, a row's `top` follows its highest score only
// once that has risen by MARGIN.

enable f16;
enable wgpu_cooperative_matrix;

#include "attention/common.wgsl"
#include "attention/skipping.wgsl"
#include "common/fragments.wgsl"
#include "common/magnitudes.wgsl"
#set head_fragments, value_fragments = range(4 * HEAD_QUADS // SIDE), range(4 * VALUE_QUADS // SIDE)

const PER_ROW = WORKGROUP / ROWS;
const KEY_QUADS = KEYS / 4u;
const OWN_QUADS = KEY_QUADS / PER_ROW;
// The fragments that lie side by side in a row of `weights_cells` or `sum_cells`.
const STRIP = KEYS / SIDE;

const MARGIN = 3.0;
// Weights are at most exp(MARGIN). This lifts the small ones clear of f16's subnormals.
const LIFT = 2048.0;

const STAGED_PITCH = max(HEAD_QUADS, VALUE_QUADS) * QUAD_CELLS + SPARE_CELLS;
const WEIGHT_PITCH = KEY_QUADS * QUAD_CELLS + SPARE_CELLS;
const SUM_PITCH = KEY_QUADS * QUAD_CELLS + select(1u, 2u, SCALAR_FRAGMENTS);
const SUM_CELLS = ROWS * SUM_PITCH;

// The keys, and then the values.
var<workgroup> staged_cells: array<Cell, KEYS * STAGED_PITCH>;
// The queries pass through here on their way into fragments.
var<workgroup> weights_cells: array<Cell, ROWS * WEIGHT_PITCH>;
// A figure from each invocation, for the others of its row.
var<workgroup> exchange: array<f32, WORKGROUP>;
// One more than the first key of the last tile in which some row's score rose by MARGIN.
var<workgroup> risen_at: atomic<u32>;

var<private> scores: array<vec4f, OWN_QUADS>;

#for T in [{"name": "staged"}, {"name": "weights"}]
    #include "common/fragments/cells.wgsl"
#endfor

#for T in [k, v]
    #include "common/fragments/elements.wgsl"
const T_ROUNDS = (KEYS * T_QUADS + WORKGROUP - 1u) / WORKGROUP;
var<private> T_fetched: array<T_Packed, T_ROUNDS>;

// The key within the tile, and the quad of it, that an invocation stages in a round.
fn T_place(lane: u32, round: u32) -> vec2u {
    if WORKGROUP % T_QUADS == 0u {
        return vec2(lane / T_QUADS + round * (WORKGROUP / T_QUADS), lane % T_QUADS);
    }
    return vec2((lane + round * WORKGROUP) / T_QUADS, (lane + round * WORKGROUP) % T_QUADS);
}

fn T_fetch_quad(work: Work, key: u32, place: vec2u) -> T_Packed {
    return T_fetch_columns(T_start(work, key + place.x), place.y);
}

fn T_fetch_tile(work: Work, key: u32, lane: u32) {
    @unroll for (var round = 0u; round < select(T_ROUNDS, 0u, SAVES_REGISTERS); round++) {
        T_fetched[round] = T_fetch_quad(work, key, T_place(lane, round));
    }
}

fn T_stage_quad(fetched: T_Packed, place: vec2u) {
    let packed = select(T_Packed(), fetched, (T_SIZE == 4u * T_QUADS) | (4u * place.y < T_SIZE));
    if (KEYS * T_QUADS % WORKGROUP == 0u) | (place.x < KEYS) {
        let quad = T_elements(packed, T_decode_columns(fetched, place.y));
        staged_put_cells(place.x * STAGED_PITCH + place.y * QUAD_CELLS, quad);
    }
}

fn T_stage(work: Work, key: u32, lane: u32) {
    @unroll for (var round = 0u; round < select(T_ROUNDS, 0u, SAVES_REGISTERS); round++) {
        T_stage_quad(T_fetched[round], T_place(lane, round));
    }
    // Large heads leave registers for only a few quads at a time, so this is a loop that no compiler can count.
    for (var at = key; SAVES_REGISTERS & (at < key + T_ROUNDS); at += 2u) {
        let places = array(T_place(lane, at - key), T_place(lane, min(at - key + 1u, T_ROUNDS - 1u)));
        let quads = array(T_fetch_quad(work, key, places[0]), T_fetch_quad(work, key, places[1]));
        T_stage_quad(quads[0], places[0]);
        T_stage_quad(quads[1], places[1]);
    }
}
#endfor

// An invocation's quad number `i` of a row of KEYS columns. Neighbours have neighbouring rows, and so different banks.
fn own_quad(lane: u32, i: u32) -> u32 {
    return lane / ROWS * OWN_QUADS + i;
}

fn own_sum_cell(lane: u32, i: u32) -> u32 {
    return lane % ROWS * SUM_PITCH + own_quad(lane, i) * QUAD_CELLS;
}

fn put_own_elements(lane: u32, i: u32, values: vec4f) {
    weights_put_cells(lane % ROWS * WEIGHT_PITCH + own_quad(lane, i) * QUAD_CELLS, vec4<Element>(values));
}

// What the invocations of a row left in `exchange`: the highest of them, and their sum.
fn exchanged(lane: u32) -> vec2f {
    var result = vec2(LOWEST, 0.0);
    @unroll for (var other = 0u; other < WORKGROUP; other += ROWS) {
        result = vec2(max(result.x, exchange[lane % ROWS + other]), result.y + exchange[lane % ROWS + other]);
    }
    return result;
}

// The factor that fits a query to f16, and its inverse.
fn query_scales(start: u32) -> vec2f {
    var largest = 0u;
    for (var quad = 0u; SCALES_QUERIES & (quad < HEAD_QUADS); quad++) {
        largest = largest_bits(largest, q_columns(start, quad));
    }
    return select(vec2(1.0), fitting_scales(largest), SCALES_QUERIES);
}

// Takes `scores` from the products in `sum_cells`, which are in units of `unit`. Gives the highest.
fn score(work: Work, row: Row, key: u32, lane: u32, unit: f32) -> f32 {
    var highest = LOWEST;
    let is_plain = is_unmasked(work, key);
    @unroll for (var i = 0u; i < OWN_QUADS; i++) {
        let products = sum_quad(own_sum_cell(lane, i)) * unit;
        if is_plain {
            scores[i] = to_scores(products, vec4f());
        } else {
            scores[i] = to_scores(products, find_bias(row, key + 4u * own_quad(lane, i)));
        }
        highest = max(highest, highest_of(scores[i]));
    }
    return highest;
}

// Stages the weights of `scores`, and gives their sum.
fn put_weights(lane: u32, top: f32) -> f32 {
    var total = 0.0;
    @unroll for (var i = 0u; i < OWN_QUADS; i++) {
        let weights = exp(scores[i] - top);
        total += sum_of(weights);
        put_own_elements(lane, i, weights * LIFT);
    }
    return total;
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32, @builtin(subgroup_id) subgroup: u32) {
    let work = find_work(group.x);
    let row = find_row(work, lane % ROWS);
    // A surplus subgroup loads the fragments of the last job, and multiplies and stores none.
    let has_job = u32(HAS_ONE_WIDTH | (subgroup < ROWS / SIDE));
    let first_row = min(subgroup * SIDE, ROWS - SIDE);
    let job_weights = first_row * WEIGHT_PITCH;
    let job_sums = first_row * SUM_PITCH;

    // Zeros come from memory, since a fragment's own zero value is not dependable on Metal.
    for (var cell = lane; cell < SIDE * SUM_PITCH; cell += WORKGROUP) {
        sum_cells[cell] = SumCell();
    }
    if lane == 0u {
        atomicStore(&risen_at, 0u);
    }
    let scales = query_scales(q_start(row));
    #for f in head_fragments
        #if f % (KEYS // SIDE) == 0
    workgroupBarrier();
    for (var i = 0u; i < OWN_QUADS; i++) {
        let quad = min({{ f }}u * SIDE / 4u + own_quad(lane, i), HEAD_QUADS - 1u);
        put_own_elements(lane, i, q_columns(q_start(row), quad) * scales.x);
    }
    workgroupBarrier();
        #endif
    let queries{{ f }} = coopLoadT<Left>(&weights_cells[job_weights + {{ f }}u % STRIP * FRAGMENT_CELLS], WEIGHT_PITCH);
    #endfor
    let zeros = coopLoadT<Sums>(&sum_cells[0], SUM_PITCH);
    #for f in value_fragments
    var sums{{ f }} = zeros;
    #endfor
    var top = LOWEST;
    // Over this invocation's keys only, until the end.
    var total = 0.0;

    if work.begin < work.end {
        k_fetch_tile(work, work.begin, lane);
    }
    for (var key = work.begin; key < work.end; key += KEYS) {
        if is_hidden_tile(work, key, lane) {
            k_fetch_tile(work, key + KEYS, lane);
            continue;
        }
        workgroupBarrier();
        k_stage(work, key, lane);
        @unroll for (var i = 0u; i < select(0u, OWN_QUADS, SAVES_REGISTERS); i++) {
            put_sum_quad(own_sum_cell(lane, i), vec4f());
        }
        workgroupBarrier();
        // Where there are registers for them, the values are on their way while the keys are multiplied.
        v_fetch_tile(work, key, lane);
        for (var strip = 0u; strip < STRIP * has_job; strip++) {
            let keys = strip * SIDE * STAGED_PITCH;
            let first = job_sums + strip * FRAGMENT_CELLS;
            #if SAVES_REGISTERS
            // Not even a fragment of zeros has registers to stay in.
            var products = coopLoadT<Sums>(&sum_cells[first], SUM_PITCH);
            #else
            var products = zeros;
            #endif
            #for f in head_fragments
            products = coopMultiplyAdd(queries{{ f }}, coopLoad<Right>(&staged_cells[keys + {{ f }}u * FRAGMENT_CELLS], STAGED_PITCH), products);
            #endfor
            coopStoreT(products, &sum_cells[first], SUM_PITCH);
        }
        workgroupBarrier();
        v_stage(work, key, lane);

        let highest = score(work, row, key, lane, scales.y);
        exchange[lane] = highest;
        if highest > top + MARGIN {
            atomicStore(&risen_at, key + 1u);
        }
        var added = put_weights(lane, top);
        workgroupBarrier();

        // The weights were made in the hope that no row has risen. If one has, all take their highest score.
        let has_risen = u32(atomicLoad(&risen_at) == key + 1u);
        for (var once = 0u; once < has_risen; once++) {
            let new_top = max(top, exchanged(lane).x);
            let kept = exp(top - new_top);
            top = new_top;
            total *= kept;
            added = put_weights(lane, top);
            workgroupBarrier();
            for (var again = 0u; again < u32(key > work.begin); again++) {
                #for strip in value_fragments | batch(KEYS // SIDE)
                for (var own = 0u; own < has_job; own++) {
                    #for f in strip
                    let first{{ f }} = job_sums + {{ f }}u % STRIP * FRAGMENT_CELLS;
                    coopStoreT(sums{{ f }}, &sum_cells[first{{ f }}], SUM_PITCH);
                    #endfor
                }
                workgroupBarrier();
                for (var i = 0u; i < OWN_QUADS; i++) {
                    put_sum_quad(own_sum_cell(lane, i), sum_quad(own_sum_cell(lane, i)) * kept);
                }
                workgroupBarrier();
                for (var own = 0u; own < has_job; own++) {
                    #for f in strip
                    sums{{ f }} = coopLoadT<Sums>(&sum_cells[job_sums + {{ f }}u % STRIP * FRAGMENT_CELLS], SUM_PITCH);
                    #endfor
                }
                #endfor
            }
        }
        total += added;

        // The next keys are on their way while the values are multiplied.
        k_fetch_tile(work, key + KEYS, lane);
        for (var strip = 0u; strip < STRIP * has_job; strip++) {
            let weights = coopLoadT<Left>(&weights_cells[job_weights + strip * FRAGMENT_CELLS], WEIGHT_PITCH);
            let values = strip * SIDE * STAGED_PITCH;
            #for f in value_fragments
            sums{{ f }} = coopMultiplyAdd(weights, coopLoadT<Right>(&staged_cells[values + {{ f }}u * FRAGMENT_CELLS], STAGED_PITCH), sums{{ f }});
            #endfor
        }
    }

    workgroupBarrier();
    exchange[lane] = total;
    workgroupBarrier();
    var factor = 0.0;
    if row.exists {
        factor = finish_row(row.at, top, exchanged(lane).y, lane < ROWS);
    }
    // In a loop, so that the epilogue is compiled once.
    for (var first = 0u; first < VALUE_QUADS; first += KEY_QUADS) {
        #for f in value_fragments
        for (var own = 0u; own < has_job * u32(first == {{ f }}u / STRIP * KEY_QUADS); own++) {
            let first{{ f }} = job_sums + {{ f }}u % STRIP * FRAGMENT_CELLS;
            coopStoreT(sums{{ f }}, &sum_cells[first{{ f }}], SUM_PITCH);
        }
        #endfor
        workgroupBarrier();
        for (var i = 0u; row.exists & (i < OWN_QUADS) & (first + own_quad(lane, i) < VALUE_QUADS); i++) {
            put_sums(row.at, first + own_quad(lane, i), sum_quad(own_sum_cell(lane, i)) / LIFT, factor);
        }
        workgroupBarrier();
    }
}
