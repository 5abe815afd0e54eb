// An arithmetic fence: gives `x`, but keeps the arithmetic that made it apart from the arithmetic that uses it.
//
// Fast math may regroup (a - b) - c as a - (b + c), which loses c where a and b are large and close. No compiler regroups
// across an integer operation. This one changes no bit, since no grid starts at the last workgroup number.
fn fenced(x: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(x) | vec4(u32(params.first_group == 0xffffffffu)));
}
