// What kernels on matrix units share. Fragments are SIDE x SIDE, their operands are of the type `Element`, and their sums
// are f32. naga allows no fragment under an `if`, so kernels skip such work by loops that run no times. Each fragment is a
// variable of its own, since no back end promises arrays of them.
//
// Operands are staged as an array of `Cell`. That is a quad, which takes one store, except where the back end loads
// fragments only from arrays of scalars. Rows have spare cells, which keep them aligned and spread them over the banks.

alias Element = {{ ELEMENT }};
alias Left = coop_mat{{ SIDE }}x{{ SIDE }}<Element, A>;
alias Right = coop_mat{{ SIDE }}x{{ SIDE }}<Element, B>;
alias Sums = coop_mat{{ SIDE }}x{{ SIDE }}<f32, C>;

// Where sums enter and leave their fragments. The kernel gives SUM_CELLS.
var<workgroup> sum_cells: array<SumCell, SUM_CELLS>;

#if SCALAR_FRAGMENTS
alias Cell = Element;
alias SumCell = f32;
const QUAD_CELLS = 4u;

fn sum_quad(first: u32) -> vec4f {
    // Quads that are 32 cells apart share their banks, so they are read in different orders.
    let swaps = first / 32u % 4u;
    let at = first + (vec4(0u, 1u, 2u, 3u) ^ vec4(swaps));
    let read = vec4(sum_cells[at.x], sum_cells[at.y], sum_cells[at.z], sum_cells[at.w]);
    let in_pairs = select(read, read.yxwz, swaps % 2u == 1u);
    return select(in_pairs, in_pairs.zwxy, swaps >= 2u);
}

fn put_sum_quad(first: u32, quad: vec4f) {
    @unroll for (var i = 0u; i < 4u; i++) {
        sum_cells[first + i] = quad[i];
    }
}
#else
alias Cell = vec4<Element>;
alias SumCell = vec4f;
const QUAD_CELLS = 1u;

fn sum_quad(first: u32) -> vec4f {
    return sum_cells[first];
}

fn put_sum_quad(first: u32, quad: vec4f) {
    sum_cells[first] = quad;
}
#endif

const FRAGMENT_CELLS = SIDE / 4u * QUAD_CELLS;

// What lies beyond f16's range becomes NaN. A plain conversion may give the largest f16, which would be wrong in silence.
fn checked_elements(values: vec4f) -> vec4<Element> {
    #if ELEMENT == "f16"
    let fits = (bitcast<vec4u>(values) & vec4(0x7fffffffu)) <= vec4(bitcast<u32>(65504.0f));
    return vec4<f16>(select(bitcast<vec4f>(bitcast<vec4u>(values) | vec4(0x7fc00000u)), values, fits));
    #else
    return values;
    #endif
}
