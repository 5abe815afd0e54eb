// Arithmetic alone. An invocation owns CHAINS independent values, each WIDTH wide, and puts them through a recurrence
// whose operands are known only at run time. Neither form of multiply-add is affine in one value, so no compiler can
// merge steps, and both cycle through exact values, so the result is the same however they are rounded.

#if SCALAR == "f16"
enable f16;
#elif SCALAR == "f64"
enable wgpu_f64;
#endif

struct Params {
    first_group: u32,
    steps: u32,
    // The mask that picks an invocation's first start.
    seeds: u32,
    packed: u32,
    p: f32,
    q: f32,
}

alias Scalar = {{ SCALAR }};
alias Value = {{ SCALAR if WIDTH == 1 else "vec" ~ WIDTH ~ "<" ~ SCALAR ~ ">" }};

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> starts: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

fn start(first: u32) -> Value {
    return Value({% for part in range(WIDTH) %}Scalar(starts[first + {{ part }}u]), {% endfor %});
}

fn total(x: Value) -> f32 {
    #if FORM == "dot"
    return f32(x & 0xffff);
    #elif WIDTH == 1
    return f32(x);
    #else
    return dot(vec{{ WIDTH }}f(x), vec{{ WIDTH }}f(1.0));
    #endif
}

fn multiply_add(a: Value, b: Value, c: Value) -> Value {
    return {{ "a * b + c" if SCALAR == "i32" else "fma(a, b, c)" }};
}

// The next value of `x`. In a rotation, `partner` is the chain that it is paired with.
fn advance(x: Value, partner: Value, p: Value, factor: Value) -> Value {
    #if FORM == "square"
    return multiply_add(x, x, p);
    #elif FORM == "rotate"
    return multiply_add(partner, factor, x);
    #elif FORM == "dot"
    return x + dot4I8Packed(bitcast<u32>(x), params.packed);
    #elif FORM == "exp"
    return exp(-x);
    #else
    return {{ FORM }}(x + p);
    #endif
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let invocation = (params.first_group + group.x) * WORKGROUP + lane;
    let p = Value(Scalar(params.p));
    let q = Value(Scalar(params.q));
    var x: array<Value, CHAINS>;
    @unroll for (var chain = 0u; chain < CHAINS; chain++) {
        x[chain] = start((invocation & params.seeds) + chain * WIDTH);
    }
    for (var step = 0u; step < params.steps; step++) {
        @unroll for (var turn = 0u; turn < ROUNDS * CHAINS; turn++) {
            const CHAIN = turn % CHAINS;
            x[CHAIN] = advance(x[CHAIN], x[(CHAIN + CHAINS / 2u) % CHAINS], p, select(q, p, CHAIN < CHAINS / 2u));
        }
    }
    var sum = 0.125;
    @unroll for (var chain = 0u; chain < CHAINS; chain++) {
        sum += total(x[chain]);
    }
    out[invocation] = sum;
}
