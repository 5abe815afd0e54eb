// The sum. Integers wrap.

struct State {
    total: vec4<in0_Scalar>,
}

fn empty() -> State {
    return State();
}

fn single(values: vec4<in0_Scalar>, indices: vec4u) -> State {
    return State(values);
}

fn merge(a: State, b: State) -> State {
    return State(a.total + b.total);
}

fn merge_team(state: State) -> State {
    return State(vec4(team_sum_{{ in0.scalar }}(state.total.x)));
}

fn finish(state: State) -> vec4<in0_Scalar> {
    return state.total;
}
