// A team is the TEAM invocations of a workgroup that share one row. All of a workgroup must call these together.
// The entry point is here, and calls the kernel's `team_main(team, lane)` with the team's number within the grid.
//
// Values are combined in two stages: within each subteam, and then across the subteams. TEAM_FORM says how:
//
//   "alone"       a team is one invocation
//   "subgroup"    a team is a workgroup that fits the device's narrowest subgroup, and so is one subteam
//   "subgroups"   a team is a workgroup, and a subteam is a subgroup of whatever width the driver chose
//   "memory"      a subteam is SUBTEAM neighbours, which meet in workgroup memory

const SUBTEAM = select(8u, 16u, TEAM > 64u);
#set has_subteams = TEAM_FORM == "subgroups" or (TEAM_FORM == "memory" and TEAM > 8)

struct Seat {
    lane: u32,
    subteam: u32,
    subteams: u32,
    in_subteam: u32,
}

var<private> seat: Seat;
#if TEAM_FORM == "memory"
var<workgroup> member_words: array<u32, WORKGROUP>;
#endif
#if has_subteams
var<workgroup> subteam_words: array<u32, WORKGROUP>;
#endif

// naga translates subgroup builtins to HLSL only as arguments of their own, and not as fields of a struct.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
    #if TEAM_FORM == "subgroups"
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) in_subgroup: u32,
) {
    seat = Seat(lane, subgroup, subgroups, in_subgroup);
    #else
) {
    seat = Seat(lane, lane % TEAM / SUBTEAM, TEAM / SUBTEAM, lane % SUBTEAM);
    #endif
    // Where a team is a workgroup, compilers can then tell that whatever follows from its number is uniform.
    let in_workgroup = select(lane / TEAM, 0u, TEAM == WORKGROUP);
    team_main((params.first_group + group.x) * (WORKGROUP / TEAM) + in_workgroup, lane);
}

#for name, type in [("sum_f32", "f32"), ("sum_u32", "u32"), ("sum_i32", "i32"), ("max_u32", "u32")]
    #set T, is_max = {"name": name}, name == "max_u32"
alias T_Value = {{ type }};

fn T_combine(a: T_Value, b: T_Value) -> T_Value {
    return {{ "max(a, b)" if is_max else "a + b" }};
}

// The whole team's result in y. For a sum in a kernel that SCANS, x is that of the members before this one.
fn T_scan(value: T_Value) -> vec2<T_Value> {
    var result = vec2(T_Value(0), value);
    #if TEAM_FORM == "memory"
    member_words[seat.lane] = bitcast<u32>(value);
    workgroupBarrier();
    result.y = T_Value(0);
    for (var i = 0u; i < SUBTEAM; i++) {
        result.x = select(result.x, result.y, i == seat.in_subteam);
        result.y = T_combine(result.y, bitcast<T_Value>(member_words[seat.lane - seat.in_subteam + i]));
    }
    #elif TEAM_FORM != "alone"
        #if SCANS and not is_max
    result.x = subgroupExclusiveAdd(value);
        #endif
    result.y = {{ "subgroupMax" if is_max else "subgroupAdd" }}(value);
    #endif
    #if has_subteams
    if seat.in_subteam == 0u {
        subteam_words[seat.subteam] = bitcast<u32>(result.y);
    }
    workgroupBarrier();
    result.y = T_Value(0);
    for (var i = 0u; i < seat.subteams; i++) {
        result.x = select(result.x, result.x + result.y, i == seat.subteam);
        result.y = T_combine(result.y, bitcast<T_Value>(subteam_words[i]));
    }
    #endif
    #if TEAM_FORM == "subgroups" or (TEAM_FORM == "memory" and not has_subteams)
    // The next call writes the words that were just read.
    workgroupBarrier();
    #endif
    return result;
}

fn team_{{ name }}(value: T_Value) -> T_Value {
    return T_scan(value).y;
}
#endfor
