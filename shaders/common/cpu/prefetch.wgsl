// Prefetching, for a driver that runs on the CPU. It turns a load whose address differs between lanes into a gather,
// and a processor's prefetcher does not follow gathers. One load from each cache line at an address that all lanes
// share sets it going, which doubles the rate from memory.

var<private> prefetched: u32;

// Takes the result of such a load.
fn prefetch(value: f32) {
    prefetched |= bitcast<u32>(value);
}

// Gives `value`. It keeps the compiler from dropping the loads, since no grid starts at the last workgroup number.
fn after_prefetches(value: vec4f) -> vec4f {
    return select(value, vec4(f32(prefetched)), params.first_group == 0xffffffffu);
}
