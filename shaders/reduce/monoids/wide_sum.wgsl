// The sum behind a mean, or that of the squares behind a norm. It may be too large for f32 where the result is not.

#include "common/fence.wgsl"
#include "common/large.wgsl"

const OF_SQUARES = {{ "true" if STATISTIC == "l2_norm" else "false" }};

struct State {
    // The elements count in units of 2^exponent.
    total: vec4f,
    exponent: vec4u,
}

fn empty() -> State {
    return State();
}

fn single(values: vec4f, indices: vec4u) -> State {
    return State(select(values, values * values, OF_SQUARES), vec4u());
}

fn merge(a: State, b: State) -> State {
    return State(a.total + b.total, vec4u());
}

fn is_safe(state: State) -> bool {
    return are_safe_sums(state.total);
}

fn large_single(values: vec4f) -> State {
    let exponent = unit_exponent(values);
    return State(single(fenced(values * per_unit(exponent)), vec4u()).total, exponent);
}

fn total_in_units(state: State, exponent: vec4u) -> vec4f {
    let factor = per_unit(exponent - state.exponent);
    return state.total * select(factor, factor * factor, OF_SQUARES);
}

fn large_merge(a: State, b: State) -> State {
    let exponent = max(a.exponent, b.exponent);
    return State(total_in_units(a, exponent) + total_in_units(b, exponent), exponent);
}

fn merge_team(state: State) -> State {
    let exponent = vec4(team_max_u32(state.exponent.x));
    return State(vec4(team_sum_f32(total_in_units(state, exponent).x)), exponent);
}

fn finish(state: State) -> vec4f {
    return fenced(select(state.total / params.divisor, sqrt(state.total), OF_SQUARES)) * unit(state.exponent);
}
