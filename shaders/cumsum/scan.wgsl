// Running sums. A team walks along one row a tile at a time, carrying the sum so far, and each member owns QUADS
// neighbouring quads of a tile. A row may be a segment of a longer one, and then starts from that segment's `carry`.
// No workgroup waits for another.

#include "common/tensor.wgsl"
#include "common/row.wgsl"
#set SCANS = true
#include "common/team.wgsl"

struct Params {
    first_group: u32,
    {{ views }}
    rows: Shape,
    count: u32,
    length: u32,
}

fn running_sums(quad: vec4<x_Scalar>) -> vec4<x_Scalar> {
    let pair = quad.x + quad.y;
    return vec4(quad.x, pair, pair + quad.z, pair + (quad.z + quad.w));
}

fn team_main(team: u32, lane: u32) {
    // A team with no row repeats the last, since it has to reach the same barriers.
    let at = locate(min(team, params.count - 1u), params.rows);
    let start = index_of(params.x, at);
    let out_start = index_of(params.out, at);
    // Nothing says how lanes are dealt out to subgroups, so members take their places in the order that a scan has.
    let member = sum_u32_scan(1u).x;

    var so_far = x_Scalar(0);
    #if carry is defined
    so_far = carry_at(index_of(params.carry, at));
    #endif
    for (var tile = 0u; tile < params.length; tile += 4u * QUADS * TEAM) {
        let first = tile + 4u * QUADS * member;
        var own = x_Scalar(0);
        var sums: array<vec4<x_Scalar>, QUADS>;
        @unroll for (var i = 0u; i < QUADS; i++) {
            let column = first + 4u * i;
            sums[i] = own + running_sums(select(vec4<x_Scalar>(0), x_in_row(start, column), within_row(column)));
            own = sums[i].w;
        }
        let scan = sum_{{ x.scalar }}_scan(own);
        if team < params.count {
            @unroll for (var i = 0u; i < QUADS; i++) {
                out_put_in_row(out_start, first + 4u * i, so_far + (scan.x + sums[i]));
            }
        }
        so_far += scan.y;
    }
}
