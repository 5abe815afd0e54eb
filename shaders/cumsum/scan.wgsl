// Running sums. A team walks along one row a tile at a time, carrying the sum so far, and each member owns QUADS
// neighbouring quads of a tile. A row may be a segment of a longer one, and then starts from that segment's `carry`.
// No workgroup waits for another.

#import "common/tensor.wgsl" as tensor
#import "common/row.wgsl" as row
#set type = x.scalar
#set SCANS = true
#include "common/view.wgsl"
#include "common/team.wgsl"

struct Params {
    first_group: u32,
{{ tensor.views(inputs + outputs) }}
    rows: Shape,
    count: u32,
    length: u32,
}

{{ tensor.bindings(inputs, outputs) }}
{{ row.bounds() }}
{{ row.reader(x) }}
{{ row.writer(out) }}

fn running_sums(quad: vec4<{{ type }}>) -> vec4<{{ type }}> {
    let pair = quad.x + quad.y;
    return vec4(quad.x, pair, pair + quad.z, pair + (quad.z + quad.w));
}

fn team_main(team: u32, lane: u32) {
    // A team with no row repeats the last, since it has to reach the same barriers.
    let at = locate(min(team, params.count - 1u), params.rows);
    let start = index_of(params.x, at);
    let out_start = index_of(params.out, at);
    // Nothing says how lanes are dealt out to subgroups, so members take their places in the order that a scan has.
    let member = team_scan_u32(1u).x;

    var so_far = {{ "carry_at(index_of(params.carry, at))" if carry is defined else type ~ "()" }};
    for (var tile = 0u; tile < params.length; tile += {{ 4 * QUADS * TEAM }}u) {
        var own = {{ type }}();
#for i in range(QUADS)
        let column{{ i }} = tile + {{ 4 * QUADS }}u * member + {{ 4 * i }}u;
        let sums{{ i }} = own + running_sums(select(vec4<{{ type }}>(), x_in_row(start, column{{ i }}), within_row(column{{ i }})));
        own = sums{{ i }}.w;
#endfor
        let scan = team_scan_{{ type }}(own);
        if team < params.count {
#for i in range(QUADS)
            out_put_in_row(out_start, column{{ i }}, so_far + (scan.x + sums{{ i }}));
#endfor
        }
        so_far += scan.y;
    }
}
