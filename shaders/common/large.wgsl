// Values so large that their squares or their sum would overflow are worked on in units of a power of two. Kernels turn
// to that only after their ordinary arithmetic has left the safe range, so other values pay nothing in the loop.

// The exponent of the unit that brings `x` below 2^33, which for ordinary values is 0.
fn unit_exponent(x: vec4f) -> vec4u {
    return max((bitcast<vec4u>(x) >> vec4(23u)) & vec4(0xffu), vec4(159u)) - 159u;
}

// 2^exponent, and its inverse.
fn unit(exponent: vec4u) -> vec4f {
    return bitcast<vec4f>((127u + exponent) << vec4(23u));
}

fn per_unit(exponent: vec4u) -> vec4f {
    return bitcast<vec4f>((127u - exponent) << vec4(23u));
}

// Whether every one of `sums` is below 2^64, so that adding up any number of them is safe. NaN is not.
fn are_safe_sums(sums: vec4f) -> bool {
    return all((bitcast<vec4u>(sums) & vec4(0x7fffffffu)) < vec4(0x5f800000u));
}

// A norm's `epsilon` in squared units. It must not vanish, or a constant row would give 0 / 0.
fn epsilon_in_units(epsilon: f32, exponent: vec4u) -> vec4f {
    return select(max(epsilon * per_unit(exponent) * per_unit(exponent), vec4(0x1p-126f)), vec4(epsilon), exponent == vec4u());
}

fn highest_exponent(exponents: vec4u) -> vec4u {
    return vec4(max(max(exponents.x, exponents.y), max(exponents.z, exponents.w)));
}

// `mean` of the terms before, with that of quad `number` added. A long running sum would lose more to rounding.
fn running_mean(mean: f32, terms: vec4f, number: u32) -> f32 {
    return mean + ((terms.x + terms.y) + (terms.z + terms.w) - mean) / f32(number + 1u);
}
