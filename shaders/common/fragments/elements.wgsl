// Gives a quad of a tensor as elements, from its `packed` bits and its `values`. Compilers drop the one that is not used.

fn T_elements(packed: T_Packed, values: vec4f) -> vec4<Element> {
    #if T.dtype == "f16" and T.aligned and ELEMENT == "f16"
    return bitcast<vec4<f16>>(packed);
    #elif T.dtype in ["f32", "bf16"]
    return checked_elements(values);
    #else
    return vec4<Element>(values);
    #endif
}
