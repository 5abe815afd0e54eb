// Finding the tiles that a mask tensor hides altogether. Those outside the causal or window band are never reached.

#if mask is defined
var<workgroup> seen: atomic<u32>;

// Whether no row of the workgroup sees any of the KEYS keys from `key`. Every invocation must ask.
fn is_hidden_tile(work: Work, key: u32, lane: u32) -> bool {
    const PER_ROW = WORKGROUP / ROWS;
    let row = find_row(work, lane / PER_ROW);
    var sees = false;
    for (var first = 0u; first < KEYS; first += 4u * PER_ROW) {
        sees |= any(find_bias(row, key + first + 4u * (lane % PER_ROW)) != vec4(HIDDEN));
    }
    if lane == 0u {
        atomicStore(&seen, 0u);
    }
    workgroupBarrier();
    if sees {
        atomicStore(&seen, 1u);
    }
    return workgroupUniformLoad(&seen) == 0u;
}
#else
fn is_hidden_tile(work: Work, key: u32, lane: u32) -> bool {
    return false;
}
#endif
