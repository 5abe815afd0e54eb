// The k greatest elements of each segment of a row, in order. A workgroup holds TILE candidates in its memory: one
// segment or several short ones. It runs a bitonic merge sort that drops the worse half of each merge once the lists
// hold k, so the work grows with the square of log k and does not depend on the data.
//
// A candidate is a key and an index. The lower index wins a tie, so no two are equal and any order of merging agrees.

#include "common/tensor.wgsl"
#include "common/keys.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    rows: Shape,
    // The segments in all, and in each row.
    count: u32,
    segments: u32,
    length: u32,
    first_index: u32,
    k: u32,
    // The base-2 logarithms of a segment's slots, and of k rounded up.
    segment_bits: u32,
    k_bits: u32,
}

var<workgroup> slot_keys: array<u32, TILE>;
var<workgroup> slot_indices: array<u32, TILE>;

fn low_bits(number: u32, bits: u32) -> u32 {
    return number & ((1u << bits) - 1u);
}

// Element `column` of a segment as a key and an index, or a candidate that loses to all if there is none.
fn candidate(segment: u32, column: u32) -> vec2u {
    let place = ((segment % params.segments) << params.segment_bits) + column;
    if segment >= params.count || place >= params.length {
        return vec2(0u, 0xffffffffu);
    }
    var at = locate(segment / params.segments, params.rows);
    at.inner.x = place;
    let key = key_of_{{ x.scalar }}(vec4(x_at(index_of(params.x, at)))).x;
    #if x_indices is defined
    return vec2(key, x_indices_at(index_of(params.x_indices, at)));
    #else
    return vec2(key, params.first_index + place);
    #endif
}

// Leaves the better candidate in `first`.
fn order(first: u32, second: u32) {
    let a = vec2(slot_keys[first], slot_indices[first]);
    let b = vec2(slot_keys[second], slot_indices[second]);
    if b.x > a.x || (b.x == a.x && b.y < a.y) {
        slot_keys[first] = b.x;
        slot_indices[first] = b.y;
        slot_keys[second] = a.x;
        slot_indices[second] = a.y;
    }
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let held = TILE >> params.segment_bits;
    let first_segment = (params.first_group + group.x) * held;
    for (var slot = lane; slot < TILE; slot += WORKGROUP) {
        let loaded = candidate(first_segment + (slot >> params.segment_bits), low_bits(slot, params.segment_bits));
        slot_keys[slot] = loaded.x;
        slot_indices[slot] = loaded.y;
    }
    workgroupBarrier();

    // Each round merges pairs of sorted lists that start 2^round slots apart.
    for (var round = 0u; round < params.segment_bits; round++) {
        let merges = (TILE / 2u) >> round;
        let list_bits = min(round, params.k_bits);
        // Against the second list reversed, the winners are the better half, and each half is bitonic.
        for (var pair = lane; pair < (merges << list_bits); pair += WORKGROUP) {
            let start = (pair >> list_bits) << (round + 1u);
            let rank = low_bits(pair, list_bits);
            order(start + rank, start + (1u << round) + (1u << list_bits) - 1u - rank);
        }
        workgroupBarrier();
        // Sort both halves, or only the better once it holds k.
        for (var level = list_bits; level > 0u; level--) {
            let pair_bits = min(round, params.k_bits - 1u);
            for (var pair = lane; pair < (merges << pair_bits); pair += WORKGROUP) {
                let start = (pair >> pair_bits) << (round + 1u);
                let first = start + 2u * low_bits(pair, pair_bits) - low_bits(pair, level - 1u);
                order(first, first + (1u << (level - 1u)));
            }
            workgroupBarrier();
        }
    }

    for (var winner = lane; winner < (held << params.k_bits); winner += WORKGROUP) {
        let segment = first_segment + (winner >> params.k_bits);
        let rank = low_bits(winner, params.k_bits);
        if segment < params.count && rank < params.k {
            let slot = ((winner >> params.k_bits) << params.segment_bits) + rank;
            var at = locate(segment / params.segments, params.rows);
            at.inner.x = segment % params.segments * params.k + rank;
            values_put(index_of(params.values, at), {{ values.scalar }}_of_key(vec4(slot_keys[slot])).x);
            indices_put(index_of(params.indices, at), slot_indices[slot]);
        }
    }
}
