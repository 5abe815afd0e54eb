// Four-bit floats (E2M1), which the two FP4 formats share.

// Twice the value of the float in the low nibble of each byte, as a signed byte. All bytes are done at once, and
// none carries into the next.
fn doubled_fp4(floats: vec4u) -> vec4u {
    // The magnitudes 0 to 7 stand for 0, 1, 2, 3, 4, 6, 8 and 12. From 4 on the low two bits count twice, and 7 gains 2.
    let extra = floats & (((floats >> vec4(2u)) & vec4(0x01010101u)) * 3u);
    let magnitudes = (floats & vec4(0x07070707u)) + extra + (extra & (extra << vec4(1u)));
    // A byte is negated by taking it from 128 and flipping the top bit.
    let tops = (floats << vec4(4u)) & vec4(0x80808080u);
    let ones = tops >> vec4(7u);
    return ((magnitudes ^ (tops - ones)) + ones) ^ tops;
}
