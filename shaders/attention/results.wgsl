// Finishing rows. A row's softmax is known by its highest score, `top`, and its sum of exp(score - top), `total`.
//
// Every tensor has the axes [batch, KV head, head in the group, query, key, column]. With `stats`, the keys are split
// into parts, which take the key axis: `out` gets each part's weighted sum, and attention/merge.wgsl finishes.

// Compilers may assume that floats are finite, so the lowest f32 stands for a hidden key. No `top` is below the next
// f32 up, which is 2e31 away: a hidden key's weight is exactly 0, even in a row that has seen nothing yet.
const HIDDEN = -0x1.fffffep127f;
const LOWEST = -0x1.fffffcp127f;
const MINUS_INFINITY_BITS = 0xff800000u;

// Unlike `max`, this keeps NaN.
fn at_least_lowest(x: vec4f) -> vec4f {
    return select(x, vec4(LOWEST), x < vec4(LOWEST));
}

// What a caller's mask or sink means here, where only -inf hides.
fn as_score(x: vec4f) -> vec4f {
    return select(at_least_lowest(x), vec4(HIDDEN), bitcast<vec4u>(x) == vec4(MINUS_INFINITY_BITS));
}

// The factor for a row's weighted sums. Of the invocations that share a row, one `leads` and writes its statistics.
fn finish_row(at: Position, top: f32, total: f32, leads: bool) -> f32 {
    #if stats is defined
    if leads {
        stats_put(index_of(params.stats, at), top);
        stats_put(index_of(params.stats, at) + 1u, total);
    }
    return select(1.0, 0.0, total == 0.0);
    #else
        #if sinks is defined
    let sink = as_score(vec4(sinks_at(index_of(params.sinks, at)))).x;
    let highest = max(top, sink);
    let kept = exp(top - highest);
    let sum = total * kept + exp(sink - highest);
        #else
    let highest = top;
    let kept = 1.0;
    let sum = total;
        #endif
        #if lse is defined
    if leads {
        lse_put_bits(index_of(params.lse, at), select(bitcast<u32>(highest + log(sum)), MINUS_INFINITY_BITS, sum == 0.0));
    }
        #endif
    return select(kept / sum, 0.0, total == 0.0);
    #endif
}

// A row that saw no key gives zeros, whatever its weights of 0 were multiplied with.
fn put_sums(at: Position, quad: u32, sums: vec4f, factor: f32) {
    let column = 4u * quad;
    if column < VALUE {
        let step = params.out.inner.x;
        let values = select(sums * factor, vec4f(), factor == 0.0);
        out_put_quad(index_of(params.out, at) + column * step, step, min(VALUE - column, 4u), values);
    }
}
