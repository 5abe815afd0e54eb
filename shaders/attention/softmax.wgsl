// From products of queries and keys to weights: masking, scaling, and the softmax that follows the keys as they come.

#include "common/activations.wgsl"

// What is added to a row's scores for the four keys from `key`, a multiple of four: HIDDEN for those it does not see.
fn find_bias(row: Row, key: u32) -> vec4f {
    let keys = i32(key) + vec4(0, 1, 2, 3);
    let in_range = (keys >= vec4(row.first_key)) & (keys <= vec4(row.last_key));
    #if mask is defined
    let first = min(key, (params.keys - 1u) & ~3u);
    let at = Position(vec4(0u, first, row.at.inner.zw), row.at.outer);
    let given = mask_quad(index_of(params.mask, at), params.mask.inner.y, min(params.keys - first, 4u));
        #if mask.dtype == "bool"
    return select(vec4(HIDDEN), vec4f(), in_range & (given != vec4u()));
        #else
    return select(vec4(HIDDEN), as_score(given), in_range);
        #endif
    #else
    return select(vec4(HIDDEN), vec4f(), in_range);
    #endif
}

// Scales, caps and masks four products of a query with keys.
fn to_scores(products: vec4f, bias: vec4f) -> vec4f {
    var scores = products * params.scale;
    if LARGE_SOFTCAP {
        scores = scaled_tanh(scores, params.softcap);
    } else if SOFTCAP {
        scores = params.softcap * rough_tanh(scores / params.softcap);
    }
    #if mask is defined and mask.dtype != "bool"
    scores = at_least_lowest(scores + bias);
    #endif
    return select(scores, vec4(HIDDEN), bias == vec4(HIDDEN));
}

fn highest_of(x: vec4f) -> f32 {
    return max(max(x.x, x.y), max(x.z, x.w));
}

fn sum_of(x: vec4f) -> f32 {
    return (x.x + x.y) + (x.z + x.w);
}

// A row's softmax over the keys so far.
struct Softmax {
    // The highest score, and the sum of exp(score - top).
    top: f32,
    total: f32,
    // The weights of the last four keys, and the factor that brings the sums over the earlier ones to their scale.
    weights: vec4f,
    kept: f32,
}

fn add_scores(before: Softmax, scores: vec4f) -> Softmax {
    let top = max(before.top, highest_of(scores));
    let kept = exp(before.top - top);
    let weights = exp(scores - top);
    return Softmax(top, before.total * kept + sum_of(weights), weights, kept);
}
