// Walking strided tensors. Axes are counted from the last: `inner.x` is the last axis and `outer.y` the sixth-last.

// A tensor's strides, and the index of its first element within its binding.
struct View {
    inner: vec4u,
    outer: vec2u,
    offset: u32,
}

struct Shape {
    inner: vec4u,
    outer: vec2u,
    rank: u32,
}

struct Position {
    inner: vec4u,
    outer: vec2u,
}

// The position of the element that is number `index` in row-major order. Only the axes that exist cost a division.
fn locate(index: u32, shape: Shape) -> Position {
    var at: array<u32, 6>;
    let sizes = array(shape.inner.x, shape.inner.y, shape.inner.z, shape.inner.w, shape.outer.x);
    at[0] = index;
    // The tests nest instead of returning early. FXC lets no barrier depend on a result that was returned early.
    #for axis in range(5)
    if shape.rank > {{ axis + 1 }}u {
        at[{{ axis + 1 }}] = at[{{ axis }}] / sizes[{{ axis }}];
        at[{{ axis }}] -= at[{{ axis + 1 }}] * sizes[{{ axis }}];
    #endfor
    {{ "}" * 5 }}
    return Position(vec4(at[0], at[1], at[2], at[3]), vec2(at[4], at[5]));
}

fn index_of(view: View, at: Position) -> u32 {
    return view.offset + dot(view.inner, at.inner) + dot(view.outer, at.outer);
}

// `at` with another index on one axis.
fn with_index(at: Position, axis: u32, index: u32) -> Position {
    let inner = select(at.inner, vec4(index), vec4(0u, 1u, 2u, 3u) == vec4(axis));
    return Position(inner, select(at.outer, vec2(index), vec2(4u, 5u) == vec2(axis)));
}
