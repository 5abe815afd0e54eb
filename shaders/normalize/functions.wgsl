// The last step of each normalisation, from the statistics of a row.

#include "common/keys.wgsl"
#include "common/large.wgsl"

// What a softmax subtracts: the row's maximum, unless that is minus infinity.
fn softmax_shift(peak: vec4u) -> vec4f {
    return f32_of_key(select(peak, vec4(ZERO_KEY), peak <= vec4(MINUS_INFINITY_KEY)));
}

fn exponential(x: vec4f, shift: vec4f) -> vec4f {
    return select(exp(x - shift), vec4f(), bitcast<vec4u>(x) == vec4(0xff800000u));
}

// `term`, or 0 for a row that is all minus infinity, or NaN for one that holds NaN or infinity.
fn unless_special(peak: vec4u, term: vec4f) -> vec4f {
    let ordinary = select(bitcast<vec4u>(term), vec4u(), peak <= vec4(MINUS_INFINITY_KEY));
    return bitcast<vec4f>(select(ordinary, vec4(0x7fc00000u), peak >= vec4(INFINITY_KEY)));
}

// For a row that is in units of 2^exponent.
fn inverse_deviation(squares: vec4f, exponent: vec4u) -> vec4f {
    return inverseSqrt(squares / params.divisor + epsilon_in_units(params.epsilon, exponent));
}
