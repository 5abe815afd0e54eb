// Follows a chain of links in which each load gives the next one's address, so that nothing can hide a load's latency.
// One workgroup runs. It goes on from where the last dispatch stopped, and so never retreads what that one cached.

struct Params {
    first_group: u32,
    steps: u32,
}

struct Walker {
    at: u32,
    loads: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
// Each node starts with its link, once for each invocation.
@group(0) @binding(1) var<storage, read> links: array<u32>;
@group(0) @binding(2) var<storage, read_write> walkers: array<Walker>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(local_invocation_index) lane: u32) {
    let own = select(0u, lane, WORKGROUP > 1u);
    var at = walkers[own].at;
    for (var step = 0u; step < params.steps; step++) {
        @unroll for (var load = 0u; load < UNROLL; load++) {
            at = links[at + own];
        }
    }
    walkers[own] = Walker(at, walkers[own].loads + params.steps * UNROLL);
}
