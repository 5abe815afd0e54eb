// The maximum or the minimum.

#include "reduce/order.wgsl"

struct State {
    key: vec4u,
}

fn empty() -> State {
    return State();
}

fn single(values: vec4<in0_Scalar>, indices: vec4u) -> State {
    return State(directed_key(values));
}

fn merge(a: State, b: State) -> State {
    return State(max(a.key, b.key));
}

fn merge_team(state: State) -> State {
    return State(vec4(team_max_u32(state.key.x)));
}

fn finish(state: State) -> vec4<out0_Scalar> {
    return {{ out0.scalar }}_of_key(directed(state.key));
}
