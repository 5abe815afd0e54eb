// Keys under which the wanted extreme is the highest. NaN is the most extreme value in both directions.

const IS_LEAST = {{ "true" if STATISTIC in ["min", "argmin"] else "false" }};

// Turns the order around for the minimum. It is its own inverse.
fn directed(keys: vec4u) -> vec4u {
    #if in0.scalar == "f32" or out0.scalar == "f32"
    return select(keys, select(0u - keys, keys, keys == vec4(NAN_KEY)), IS_LEAST);
    #else
    return select(keys, ~keys, IS_LEAST);
    #endif
}

fn directed_key(values: vec4<in0_Scalar>) -> vec4u {
    return directed(key_of_{{ in0.scalar }}(values));
}
