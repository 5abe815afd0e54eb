// Merges the parts into which a row's keys were split. An invocation owns four output columns of one row, and weighs
// each part's sums by how its top score stands to the highest.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"
#include "attention/results.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The output's shape with its last axis counted in quads, and the number of those quads.
    quads: Shape,
    count: u32,
    parts: u32,
}

fn invocation_main(number: u32) {
    var at = locate(number, params.quads);
    let quad = at.inner.x;
    at.inner.x = 0u;
    let first_stats = index_of(params.part_stats, at);
    let first_sums = index_of(params.part_sums, at) + 4u * quad;

    var top = LOWEST;
    for (var part = 0u; part < params.parts; part++) {
        top = max(top, part_stats_at(first_stats + 2u * part));
    }
    var total = 0.0;
    var sums = vec4f();
    for (var part = 0u; part < params.parts; part++) {
        let kept = exp(part_stats_at(first_stats + 2u * part) - top);
        total += kept * part_stats_at(first_stats + 2u * part + 1u);
        sums += kept * part_sums_quad(first_sums + part * params.part_sums.inner.y, 1u, 4u);
    }
    put_sums(at, quad, sums, finish_row(at, top, total, quad == 0u));
}
