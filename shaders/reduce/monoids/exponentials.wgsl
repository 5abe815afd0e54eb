// What a softmax needs of a row: the key of its maximum, and the sum of exp(x - maximum). It has no `finish`.

struct State {
    peak: vec4u,
    total: vec4f,
}

fn empty() -> State {
    return State();
}

fn single(values: vec4f, indices: vec4u) -> State {
    return State(key_of_f32(values), vec4(1.0));
}

// exp(lower - higher), for keys. Minus infinity and an empty state count for nothing.
fn decay(lower: vec4u, higher: vec4u) -> vec4f {
    return select(exp(f32_of_key(lower) - f32_of_key(higher)), vec4f(), lower <= vec4(MINUS_INFINITY_KEY));
}

fn merge(a: State, b: State) -> State {
    let peak = max(a.peak, b.peak);
    let factor = decay(min(a.peak, b.peak), peak);
    return State(peak, select(a.total + b.total * factor, b.total + a.total * factor, b.peak > a.peak));
}

fn merge_team(state: State) -> State {
    let peak = vec4(team_max_u32(state.peak.x));
    return State(peak, vec4(team_sum_f32((state.total * decay(state.peak, peak)).x)));
}
