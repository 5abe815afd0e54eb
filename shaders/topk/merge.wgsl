// Merges pairs of sorted runs of candidates, and keeps the best of each pair. An invocation owns one candidate. Its new
// rank is its own, plus the number of those in the other run that beat it, which a binary search finds.

#include "common/tensor.wgsl"
#include "common/alone.wgsl"
#include "common/keys.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    // The shape with each row filled up to whole pairs of runs, and the number of its elements.
    candidates: Shape,
    count: u32,
    length: u32,
    run: u32,
    kept: u32,
}

// A key and an index, or beyond the row a candidate that loses to all.
fn candidate(row: Position, place: u32) -> vec2u {
    if place >= params.length {
        return vec2(0u, 0xffffffffu);
    }
    return vec2(keys_at(index_of(params.keys, row) + place), key_indices_at(index_of(params.key_indices, row) + place));
}

fn invocation_main(number: u32) {
    var at = locate(number, params.candidates);
    let place = at.inner.x;
    at.inner.x = 0u;
    let own = candidate(at, place);
    let run = place / params.run;

    var ahead = 0u;
    var end = params.run;
    while ahead < end {
        let middle = (ahead + end) / 2u;
        let other = candidate(at, (run ^ 1u) * params.run + middle);
        // Only those that fill up a run are ever equal, and then the first run's go first.
        if other.x > own.x || (other.x == own.x && (other.y < own.y || (other.y == own.y && run % 2u == 1u))) {
            ahead = middle + 1u;
        } else {
            end = middle;
        }
    }
    let rank = place % params.run + ahead;
    if rank < params.kept {
        at.inner.x = run / 2u * params.kept + rank;
        values_put(index_of(params.values, at), {{ values.scalar }}_of_key(vec4(own.x)).x);
        indices_put(index_of(params.indices, at), own.y);
    }
}
