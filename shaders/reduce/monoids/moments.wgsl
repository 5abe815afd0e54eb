// The mean and the squared deviations from it, merged by the formula of Chan, Golub and LeVeque. The mean is kept as
// an offset from one of the elements, so that its rounding follows the spread of the values and not their size.

#include "common/fence.wgsl"

struct State {
    count: vec4f,
    origin: vec4f,
    offset: vec4f,
    squares: vec4f,
}

fn empty() -> State {
    return State();
}

fn single(values: vec4f, indices: vec4u) -> State {
    return State(vec4(1.0), values, vec4f(), vec4f());
}

fn merge(a: State, b: State) -> State {
    let count = a.count + b.count;
    let origin = select(b.origin, a.origin, a.count > vec4f());
    let gap = select(vec4f(), fenced(b.origin - origin) + (b.offset - a.offset), b.count > vec4f());
    let shift = gap * (b.count / max(count, vec4(1.0)));
    return State(count, origin, a.offset + shift, a.squares + b.squares + a.count * shift * gap);
}

fn merge_team(state: State) -> State {
    // Any member's origin will do, and that of an empty state has the lowest bits.
    let origin = bitcast<f32>(team_max_u32(bitcast<u32>(state.origin.x)));
    let own = state.count.x;
    let own_offset = select(0.0, fenced(state.origin - origin).x + state.offset.x, own > 0.0);
    let count = team_sum_f32(own);
    let offset = team_sum_f32(own * own_offset) / max(count, 1.0);
    let gap = own_offset - offset;
    return State(vec4(count), vec4(origin), vec4(offset), vec4(team_sum_f32(state.squares.x + own * gap * gap)));
}

fn finish(state: State) -> vec4f {
    return state.squares / params.divisor;
}
