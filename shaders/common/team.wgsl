// A team is the TEAM invocations of a workgroup that share one row. All of a workgroup must call these together.
// The entry point is here, and calls the kernel's `team_main(team, lane)` with the team's number within the grid.
//
// Values are combined in two stages: within each band of invocations, and then across the bands. TEAM_FORM says how:
//
//   "alone"       a team is one invocation
//   "subgroup"    a team is a workgroup that fits the device's narrowest subgroup, and so is one band
//   "subgroups"   a team is a workgroup, and a band is a subgroup of whatever width the driver chose
//   "memory"      a band is a run of neighbours, which meet in workgroup memory

#set band = 16 if TEAM > 64 else 8

struct Seat {
    lane: u32,
    band: u32,
    bands: u32,
    in_band: u32,
}

var<private> seat: Seat;
#if TEAM_FORM == "memory"
var<workgroup> member_words: array<u32, {{ WORKGROUP }}>;
#endif
#if TEAM_FORM == "subgroups" or (TEAM_FORM == "memory" and TEAM > band)
var<workgroup> band_words: array<u32, {{ WORKGROUP }}>;
#endif

// naga translates subgroup builtins to HLSL only as arguments of their own, and not as fields of a struct.
@compute @workgroup_size({{ WORKGROUP }})
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
#if TEAM_FORM == "subgroups"
    @builtin(subgroup_id) band: u32,
    @builtin(num_subgroups) bands: u32,
    @builtin(subgroup_invocation_id) in_band: u32,
#endif
) {
#if TEAM_FORM == "subgroups"
    seat = Seat(lane, band, bands, in_band);
#else
    seat = Seat(lane, lane % {{ TEAM }}u / {{ band }}u, {{ TEAM // band }}u, lane % {{ band }}u);
#endif
#if TEAM == WORKGROUP
    // Compilers can then tell that whatever follows from the number is uniform.
    team_main(params.first_group + group.x, lane);
#else
    team_main((params.first_group + group.x) * {{ WORKGROUP // TEAM }}u + lane / {{ TEAM }}u, lane);
#endif
}

{# `name(value)` gives the whole team's result in y and, if it `scans`, that of the members before this one in x. #}
#macro combination(name, type, combine, builtin, scans)
fn {{ name }}(value: {{ type }}) -> vec2<{{ type }}> {
    var result = vec2({{ type }}(), value);
#if TEAM_FORM == "memory"
    member_words[seat.lane] = bitcast<u32>(value);
    workgroupBarrier();
    result.y = {{ type }}();
    for (var i = 0u; i < {{ band }}u; i++) {
        result.x = select(result.x, result.y, i == seat.in_band);
        result.y = {{ combine }}(result.y, bitcast<{{ type }}>(member_words[seat.lane - seat.in_band + i]));
    }
#elif TEAM_FORM != "alone"
    result = vec2({{ "subgroupExclusiveAdd(value)" if scans else "result.x" }}, {{ builtin }}(value));
#endif
#if TEAM_FORM == "subgroups" or (TEAM_FORM == "memory" and TEAM > band)
    if seat.in_band == 0u {
        band_words[seat.band] = bitcast<u32>(result.y);
    }
    workgroupBarrier();
    result.y = {{ type }}();
    for (var i = 0u; i < seat.bands; i++) {
        result.x = select(result.x, result.x + result.y, i == seat.band);
        result.y = {{ combine }}(result.y, bitcast<{{ type }}>(band_words[i]));
    }
#endif
#if TEAM_FORM == "subgroups" or (TEAM_FORM == "memory" and TEAM <= band)
    // The next call writes the words that were just read.
    workgroupBarrier();
#endif
    return result;
}
#endmacro

#for type in ["f32", "u32", "i32"]
fn add_{{ type }}(a: {{ type }}, b: {{ type }}) -> {{ type }} {
    return a + b;
}

{{ combination("team_scan_" ~ type, type, "add_" ~ type, "subgroupAdd", SCANS is defined) }}
fn team_sum_{{ type }}(value: {{ type }}) -> {{ type }} {
    return team_scan_{{ type }}(value).y;
}

#endfor
{{ combination("combine_max", "u32", "max", "subgroupMax", false) }}
fn team_max(value: u32) -> u32 {
    return combine_max(value).y;
}
