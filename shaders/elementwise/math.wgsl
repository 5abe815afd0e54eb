// Functions on all of f32. WGSL leaves a built-in's result open outside its domain and where it overflows, so those
// results are set here, by their bits.

#include "common/floats.wgsl"

const NAN = 0x7fc00000u;
const INFINITY = 0x7f800000u;
const SIGN = 0x80000000u;

// `x`, except that it has `bits` where `condition` holds.
fn with_bits(x: vec4f, condition: vec4<bool>, bits: u32) -> vec4f {
    return bitcast<vec4f>(select(bitcast<vec4u>(x), vec4(bits), condition));
}

fn has_bits(x: vec4f, bits: u32) -> vec4<bool> {
    return bitcast<vec4u>(x) == vec4(bits);
}

fn is_infinite(x: vec4f) -> vec4<bool> {
    return !is_finite(x) & !is_nan(x);
}

// `magnitude` with the sign of `x`.
fn signed_as(magnitude: vec4f, x: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(magnitude) | (bitcast<vec4u>(x) & vec4(SIGN)));
}

fn safe_exp2(x: vec4f) -> vec4f {
    // Some drivers overflow early, so the top of the range is reached by doubling.
    let high = x > vec4(64.0);
    let power = exp2(clamp(select(x, x - 1.0, high), vec4(-160.0), vec4(127.0))) * select(vec4(1.0), vec4(2.0), high);
    return keep_nan(x, with_bits(power, x >= vec4(128.0), INFINITY));
}

fn safe_exp(x: vec4f) -> vec4f {
    return keep_nan(x, safe_exp2(clamp(x, vec4(-200.0), vec4(200.0)) * 1.44269504089));
}

// `result` for positive finite `x`, the given bits at zero and at infinity, and NaN below zero.
fn on_positives(x: vec4f, result: vec4f, at_zero: u32, at_infinity: u32) -> vec4f {
    let ends = with_bits(with_bits(result, x == vec4f(), at_zero), has_bits(x, INFINITY), at_infinity);
    return with_bits(ends, (x < vec4f()) | is_nan(x), NAN);
}

fn safe_log(x: vec4f) -> vec4f {
    return on_positives(x, log(x), SIGN | INFINITY, INFINITY);
}

fn safe_sqrt(x: vec4f) -> vec4f {
    return on_positives(x, sqrt(x), 0u, INFINITY);
}

fn safe_rsqrt(x: vec4f) -> vec4f {
    return on_positives(x, inverseSqrt(x), INFINITY, 0u);
}

fn safe_recip(x: vec4f) -> vec4f {
    return keep_nan(x, signed_as(on_positives(abs(x), 1.0 / abs(x), INFINITY, 0u), x));
}

// The built-in `pow` takes no negative base, and misses the square of 3.
fn safe_pow(x: vec4f, y: vec4f) -> vec4f {
    let base = abs(x);
    let is_whole = floor(y) == y;
    let small = vec4u(min(abs(y), vec4(32.0)));
    var factor = base;
    var product = vec4(1.0);
    #for bit in [1, 2, 4, 8, 16]
    product *= select(vec4(1.0), factor, (small & vec4({{ bit }}u)) != vec4u());
    factor *= factor;
    #endfor
    let multiplied = select(product, safe_recip(product), y < vec4f());
    var power = select(safe_exp2(y * log2(base)), multiplied, is_whole & (small < vec4(32u)));

    let is_extreme = (base == vec4f()) | is_infinite(x) | is_infinite(y);
    power = select(power, with_bits(vec4f(), (base > vec4(1.0)) == (y > vec4f()), INFINITY), is_extreme);
    power = select(power, vec4(1.0), base == vec4(1.0));
    power = select(power, signed_as(power, x), is_whole & (floor(0.5 * y) != 0.5 * y));
    power = with_bits(power, ((x < vec4f()) & is_finite(x) & !is_whole) | is_nan(x) | is_nan(y), NAN);
    return select(power, vec4(1.0), has_bits(x, 0x3f800000u) | ((y == vec4f()) & !is_nan(y)));
}

// What is left of the angle |x| after its whole turns, in units of 2^-32 turns, for |x| from 1/2 on. Integers keep
// this exact for any x, where a compiler could merge the steps of a reduction in floats.
fn phase_of(x: f32) -> u32 {
    // 1 / 2π in binary, from the word before the point.
    const DIGITS = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
    let mantissa = (bitcast<u32>(x) & 0x7fffffu) | 0x800000u;
    // The digits before `first` would only add whole turns.
    let first = max((bitcast<u32>(x) >> 23u) & 0xffu, 126u) - 118u;
    // NVIDIA's compiler keeps an array in slow memory if a variable indexes it.
    var words = vec3u();
    @unroll for (var i = 0u; i < 5u; i++) {
        words = select(words, vec3(DIGITS[i], DIGITS[i + 1u], DIGITS[i + 2u]), first / 32u == i);
    }
    let fraction = (words.xy << vec2(first % 32u)) | ((words.yz >> vec2(31u - first % 32u)) >> vec2(1u));
    let lower = (mantissa * ((vec3(fraction.y) >> vec3(24u, 16u, 8u)) & vec3(0xffu))) >> vec3(8u, 16u, 24u);
    return mantissa * fraction.x + lower.x + lower.y + lower.z;
}

// The sine of |x| plus `quarters` quarter turns. The built-in one promises 11 bits, and only within ±π.
fn sine_of_magnitude(x: vec4f, quarters: u32) -> vec4f {
    let is_small = abs(x) < vec4(0.5);
    let phase = select(vec4(phase_of(x.x), phase_of(x.y), phase_of(x.z), phase_of(x.w)), vec4u(), is_small);
    let nearest = (phase + (1u << 29u)) >> vec4(30u);
    let r = select(vec4f(bitcast<vec4i>(phase - (nearest << vec4(30u)))) * 1.46291807927e-9, abs(x), is_small);
    // Taylor's series, within an eighth of a turn.
    let s = r * r;
    let sine = r + r * s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362880.0))));
    let cosine = 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * (-1.0 / 720.0 + s * (1.0 / 40320.0))));
    let quadrant = nearest + quarters;
    let value = select(sine, cosine, (quadrant & vec4(1u)) != vec4u());
    return with_bits(select(value, -value, (quadrant & vec4(2u)) != vec4u()), !is_finite(x), NAN);
}

fn safe_sin(x: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(sine_of_magnitude(x, 0u)) ^ (bitcast<vec4u>(x) & vec4(SIGN)));
}

fn safe_cos(x: vec4f) -> vec4f {
    return sine_of_magnitude(x, 1u);
}
