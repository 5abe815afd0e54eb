// Rotary embedding. An invocation owns four neighbouring pairs of one row, which are two quads in either layout.
//
// With `k` and `v`, the grid's third-last axis runs on from the heads of `x` through theirs. Keys are rotated into
// `k_out`, and values are copied to `v_out` as they are.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape with its last axis counted in fours of pairs, and the number of those.
    grid: Shape,
    count: u32,
    pairs: u32,
    // Where the heads of `k` and of `v` begin.
    first_key: u32,
    first_value: u32,
}

// Four pairs: their first elements, and their second ones.
struct Pairs {
    first: vec4f,
    second: vec4f,
}

fn count_from(pair: Position) -> u32 {
    return min(params.pairs - pair.inner.x, 4u);
}

// From one pair to the next, and from a pair's first element to its second.
fn spacing() -> vec2u {
    return select(vec2(1u, params.pairs), vec2(2u, 1u), INTERLEAVED);
}

fn first_element(pair: Position) -> Position {
    return Position(vec4(pair.inner.x * spacing().x, pair.inner.yzw), pair.outer);
}

#for T in [x, k, v] | select("defined")
fn T_pairs(pair: Position) -> Pairs {
    let start = index_of(params.T, first_element(pair));
    if INTERLEAVED && T_ALIGNED {
        let low = T_quad(start, 1u, 4u);
        let high = T_quad(start + 4u, 1u, 4u);
        return Pairs(vec4(low.xz, high.xz), vec4(low.yw, high.yw));
    }
    let steps = spacing() * params.T.inner.x;
    return Pairs(T_quad(start, steps.x, count_from(pair)), T_quad(start + steps.y, steps.x, count_from(pair)));
}
#endfor

fn rotated(x: Pairs, pair: Position) -> Pairs {
    let cosine = cosines_quad(index_of(params.cosines, pair), params.cosines.inner.x, count_from(pair));
    let sine = sines_quad(index_of(params.sines, pair), params.sines.inner.x, count_from(pair));
    return Pairs(x.first * cosine - x.second * sine, x.second * cosine + x.first * sine);
}

#for T in outputs
fn T_put_pairs(pair: Position, x: Pairs) {
    let start = index_of(params.T, first_element(pair));
    if INTERLEAVED && T_ALIGNED {
        T_put_quad(start, 1u, 4u, vec4(x.first.x, x.second.x, x.first.y, x.second.y));
        T_put_quad(start + 4u, 1u, 4u, vec4(x.first.z, x.second.z, x.first.w, x.second.w));
    } else {
        let steps = spacing() * params.T.inner.x;
        T_put_quad(start, steps.x, count_from(pair), x.first);
        T_put_quad(start + steps.y, steps.x, count_from(pair), x.second);
    }
}
#endfor

fn invocation_main(number: u32) {
    var at = locate(number, params.grid);
    at.inner.x *= 4u;
    #if k is defined
    if at.inner.z >= params.first_value {
        at.inner.z -= params.first_value;
        v_out_put_pairs(at, v_pairs(at));
        return;
    }
    if at.inner.z >= params.first_key {
        at.inner.z -= params.first_key;
        k_out_put_pairs(at, rotated(k_pairs(at), at));
        return;
    }
    #endif
    out_put_pairs(at, rotated(x_pairs(at), at));
}
