// Finds keys and values that lie one after another, by their strides. Cores find them only through these functions, so
// another arrangement needs another loader and no new core.

#for T in [k, v]
// The last key stands in for those after it, so that what lies beyond a sequence's length is never read.
fn T_start(work: Work, key: u32) -> u32 {
    return index_of(params.T, work.head) + min(key, work.end - 1u) * params.T.inner.y;
}

// Those of the four keys from `key`.
fn T_starts(work: Work, key: u32) -> vec4u {
    return vec4(T_start(work, key), T_start(work, key + 1u), T_start(work, key + 2u), T_start(work, key + 3u));
}
#endfor
