// The mean and the squared deviations from it, merged by the formula of Chan, Golub and LeVeque. The mean is kept as
// an offset from one of the elements, so that its rounding follows the spread of the values and not their size.
//
// Among large values that origin is one of the largest, and `offset` and `squares` are in the unit that suits it.

#include "common/fence.wgsl"
#include "common/large.wgsl"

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

fn is_safe(state: State) -> bool {
    return all(unit_exponent(state.origin) == vec4u()) && are_safe_sums(state.squares);
}

fn large_single(values: vec4f) -> State {
    return single(values, vec4u());
}

// The same state measured from another `origin`, whose unit is no smaller.
fn measured_from(state: State, origin: vec4f) -> State {
    let exponent = unit_exponent(origin);
    let factor = per_unit(exponent - unit_exponent(state.origin));
    let distance = fenced(fenced(state.origin * per_unit(exponent)) - fenced(origin * per_unit(exponent)));
    let offset = select(vec4f(), distance + state.offset * factor, state.count > vec4f());
    return State(state.count, origin, offset, state.squares * factor * factor);
}

fn large_merge(a: State, b: State) -> State {
    let origin = select(a.origin, b.origin, (a.count == vec4f()) | (unit_exponent(b.origin) > unit_exponent(a.origin)));
    return merge(measured_from(a, origin), measured_from(b, origin));
}

fn merge_team(state: State) -> State {
    // With the sign moved to the bottom, the largest origin has the highest bits, and that of an empty state the lowest.
    let bits = bitcast<u32>(state.origin.x);
    let highest = team_max_u32((bits << 1u) | (bits >> 31u));
    let own = measured_from(state, vec4(bitcast<f32>((highest >> 1u) | (highest << 31u))));
    let count = team_sum_f32(own.count.x);
    // An origin far from the mean makes all the offsets large, and their sum coarse. What they differ from it by is not.
    let coarse = team_sum_f32(own.count.x * own.offset.x) / max(count, 1.0);
    let offset = coarse + team_sum_f32(own.count.x * fenced(own.offset - coarse).x) / max(count, 1.0);
    let gap = own.offset.x - offset;
    return State(vec4(count), own.origin, vec4(offset), vec4(team_sum_f32(own.squares.x + own.count.x * gap * gap)));
}

fn finish(state: State) -> vec4f {
    let size = unit(unit_exponent(state.origin));
    return fenced(fenced(state.squares / params.divisor) * size) * size;
}
