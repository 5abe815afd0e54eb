//! Cases for the elementwise operations.

use super::Recipe;
use crate::cases::{Arrangement, Case, Input, Tolerance};
use crate::reference::elementwise as twin;
use crate::{Activation, DType, Result, Tensor};

pub(super) const RECIPES: &[Recipe] = &[
    Recipe {
        operation: "add",
        sizes: &["ROWS", "COLUMNS"],
        usual: &["4096x4096"],
        build: |sizes, dtype| binary(&ARITHMETIC[0], Input::random(sizes, dtype), Input::random(sizes, dtype)),
    },
    Recipe {
        operation: "exp",
        sizes: &["ROWS", "COLUMNS"],
        usual: &[],
        build: |sizes, dtype| unary(&FLOAT_FUNCTIONS[0], Input::random(sizes, dtype)),
    },
    Recipe {
        operation: "swiglu",
        sizes: &["ROWS", "COLUMNS"],
        usual: &[],
        build: |sizes, dtype| gated(Activation::Silu, Input::random(sizes, dtype), Input::random(sizes, dtype)),
    },
];

/// An operation on one tensor, and its twin on one number.
#[derive(Clone, Copy, Debug)]
pub struct Unary(&'static str, fn(&Tensor) -> Result<Tensor>, fn(f64) -> f64);

/// An operation on two tensors, and its twin on two numbers.
#[derive(Clone, Copy, Debug)]
pub struct Binary(&'static str, fn(&Tensor, &Tensor) -> Result<Tensor>, fn(f64, f64) -> f64);

/// An operation on a tensor and a number, and its twin on two numbers.
#[derive(Clone, Copy, Debug)]
pub struct WithScalar(&'static str, fn(&Tensor, f32) -> Result<Tensor>, fn(f64, f64) -> f64);

pub const SIGNED_FUNCTIONS: [Unary; 3] =
    [Unary("neg", Tensor::neg, |x| -x), Unary("abs", Tensor::abs, f64::abs), Unary("sign", Tensor::sign, twin::sign)];

pub const FLOAT_FUNCTIONS: [Unary; 12] = [
    Unary("exp", Tensor::exp, libm::exp),
    Unary("log", Tensor::log, libm::log),
    Unary("sqrt", Tensor::sqrt, f64::sqrt),
    Unary("rsqrt", Tensor::rsqrt, twin::rsqrt),
    Unary("recip", Tensor::recip, f64::recip),
    Unary("sin", Tensor::sin, libm::sin),
    Unary("cos", Tensor::cos, libm::cos),
    Unary("round", Tensor::round, f64::round_ties_even),
    Unary("floor", Tensor::floor, f64::floor),
    Unary("ceil", Tensor::ceil, f64::ceil),
    Unary("is_nan", Tensor::is_nan, |x| x.is_nan().into()),
    Unary("is_finite", Tensor::is_finite, |x| x.is_finite().into()),
];

pub const NOT: Unary = Unary("logical_not", Tensor::logical_not, |x| 1.0 - x);

pub const ARITHMETIC: [Binary; 4] = [
    Binary("add", Tensor::add, |a, b| a + b),
    Binary("sub", Tensor::sub, |a, b| a - b),
    Binary("mul", Tensor::mul, |a, b| a * b),
    Binary("div", Tensor::div, |a, b| a / b),
];

pub const POW: Binary = Binary("pow", Tensor::pow, libm::pow);

pub const EXTREMES: [Binary; 2] =
    [Binary("minimum", Tensor::minimum, twin::minimum), Binary("maximum", Tensor::maximum, twin::maximum)];

pub const COMPARISONS: [Binary; 6] = [
    Binary("equal", Tensor::equal, |a, b| (a == b).into()),
    Binary("not_equal", Tensor::not_equal, |a, b| (a != b).into()),
    Binary("less", Tensor::less, |a, b| (a < b).into()),
    Binary("less_equal", Tensor::less_equal, |a, b| (a <= b).into()),
    Binary("greater", Tensor::greater, |a, b| (a > b).into()),
    Binary("greater_equal", Tensor::greater_equal, |a, b| (a >= b).into()),
];

pub const CONNECTIVES: [Binary; 2] =
    [Binary("logical_and", Tensor::logical_and, f64::min), Binary("logical_or", Tensor::logical_or, f64::max)];

pub const SCALAR_ARITHMETIC: [WithScalar; 4] = [
    WithScalar("add_scalar", Tensor::add_scalar, |a, b| a + b),
    WithScalar("sub_scalar", Tensor::sub_scalar, |a, b| a - b),
    WithScalar("mul_scalar", Tensor::mul_scalar, |a, b| a * b),
    WithScalar("div_scalar", Tensor::div_scalar, |a, b| a / b),
];

pub const POW_SCALAR: WithScalar = WithScalar("pow_scalar", Tensor::pow_scalar, libm::pow);

pub fn unary(&Unary(name, operation, function): &Unary, x: Input) -> Case {
    let name = format!("{name} {} {:?}", x.dtype(), x.shape());
    Case::new(name, [x], move |x| operation(&x[0]), move |x| x[0].map(function))
}

pub fn binary(&Binary(name, operation, function): &Binary, a: Input, b: Input) -> Case {
    let name = format!("{name} {} {:?} {:?}", a.dtype(), a.shape(), b.shape());
    Case::new(name, [a, b], move |x| operation(&x[0], &x[1]), move |x| twin::zip(&x[0], &x[1], function))
}

pub fn with_scalar(&WithScalar(name, operation, function): &WithScalar, x: Input, scalar: f32) -> Case {
    let name = format!("{name} {} {:?} {scalar}", x.dtype(), x.shape());
    Case::new(name, [x], move |x| operation(&x[0], scalar), move |x| x[0].map(|x| function(x, scalar.into())))
}

pub fn clamp(x: Input, min: f32, max: f32) -> Case {
    let name = format!("clamp {} {:?} to {min}..={max}", x.dtype(), x.shape());
    Case::new(name, [x], move |x| x[0].clamp(min, max), move |x| x[0].map(|x| x.clamp(min.into(), max.into())))
        .within(Tolerance::EXACT)
}

pub fn select(condition: Input, if_true: Input, if_false: Input) -> Case {
    let name =
        format!("select {} {:?} {:?} {:?}", if_true.dtype(), condition.shape(), if_true.shape(), if_false.shape());
    let inputs = [condition, if_true, if_false];
    Case::new(name, inputs, |x| x[0].select(&x[1], &x[2]), |x| twin::select(&x[0], &x[1], &x[2]))
        .within(Tolerance::EXACT)
}

pub fn activate(activation: Activation, x: Input) -> Case {
    let name = format!("activate {activation:?} {} {:?}", x.dtype(), x.shape());
    Case::new(name, [x], move |x| x[0].activate(activation), move |x| x[0].map(|x| twin::activate(x, activation)))
}

pub fn gated(activation: Activation, gate: Input, values: Input) -> Case {
    let name = format!("gated {activation:?} {} {:?} {:?}", gate.dtype(), gate.shape(), values.shape());
    let function = move |gate, value| twin::activate(gate, activation) * value;
    Case::new(name, [gate, values], move |x| x[0].gated(activation, &x[1]), move |x| twin::zip(&x[0], &x[1], function))
}

pub(super) fn checks() -> Vec<Case> {
    [arithmetic_checks(), function_checks(), activation_checks()].concat()
}

/// Numbers at the edges of the built-in functions' domains, and ordinary ones. They fill whole quads.
const SPECIAL: [f64; 20] = {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    [
        nan, infinity, -infinity, 0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 2.5, 0.3, 33.0, -7.1, 1e30,
        -1e30, 1e-30,
    ]
};

fn arithmetic_checks() -> Vec<Case> {
    use DType::{BF16, Bool, F16, F32, I32};
    let mut cases = Vec::new();
    for operation in &ARITHMETIC {
        let divisor = Input::uniform(&[3, 1, 7], F32, 0.5, 2.0).arranged(Arrangement::Reversed);
        cases.push(binary(operation, Input::random(&[2, 3, 5, 7], F32), divisor));
    }
    // Rows that are long enough for every variant, and end within a quad.
    cases.push(binary(&ARITHMETIC[0], Input::random(&[3, 4099], BF16), Input::random(&[4099], BF16)));
    cases.push(with_scalar(&SCALAR_ARITHMETIC[3], Input::random(&[50], I32), -7.0));

    // Every special value meets every other.
    let (column, row) = (Input::from_fn(&[SPECIAL.len(), 1], F32, |i| SPECIAL[i]), Input::list(F32, &SPECIAL));
    // WGSL's errors in `exp2` and `log2` grow with the power.
    let pow = binary(&POW, column.clone(), row.clone()).within(Tolerance { relative: 1e-4, ..Tolerance::F32 });
    cases.push(pow.testing_fast_math());
    for operation in EXTREMES.iter().chain(&COMPARISONS) {
        cases.push(binary(operation, column.clone(), row.clone()).testing_fast_math());
    }
    cases.push(clamp(row, -2.0, f32::INFINITY).testing_fast_math());
    // The built-in pow is NaN for a negative base.
    for (exponent, powers) in [(2.0, [9.0, 0.0, 4.0, 4.0]), (3.0, [-27.0, 0.0, 8.0, -8.0])] {
        let case = with_scalar(&POW_SCALAR, Input::list(F32, &[-3.0, 0.0, 2.0, -2.0]), exponent);
        cases.push(case.giving(&powers).within(Tolerance::EXACT));
    }

    let flags = Input::random(&[5, 7], Bool);
    cases.extend(CONNECTIVES.iter().map(|operation| binary(operation, flags.clone(), flags.clone())));
    cases.push(unary(&NOT, flags.clone()));
    cases.push(select(flags, Input::random(&[3, 5, 7], F16), Input::constant(&[], F16, f64::NEG_INFINITY)));
    cases
}

fn function_checks() -> Vec<Case> {
    // The special values, the ends of exp's range, and then both signs of sizes across f32's range.
    let sweep = Input::from_fn(&[400], DType::F32, |i| match i.checked_sub(SPECIAL.len()) {
        None => SPECIAL[i],
        Some(i @ 0..4) => [88.5, 89.0, -87.0, -110.0][i],
        Some(i) => (-1.57f64).powi(i as i32 - 192),
    });
    let functions = SIGNED_FUNCTIONS.iter().chain(&FLOAT_FUNCTIONS);
    // WGSL lets `exp2(x)` be wrong by 3 + 2|x| units in the last place, and a healthy GPU must pass.
    let tolerance = |name| if name == "exp" { Tolerance { relative: 4e-5, ..Tolerance::F32 } } else { Tolerance::F32 };
    functions.map(|function| unary(function, sweep.clone()).within(tolerance(function.0)).testing_fast_math()).collect()
}

fn activation_checks() -> Vec<Case> {
    use DType::{F16, F32};
    let mut cases = Vec::new();
    // Built-in tanh and exp overflow on some drivers for these.
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    let extremes = [
        44.0, 45.0, 89.0, -1000.0, -13.24, 20.625, -100.0, 100.0, 1e30, -1e30, 0.0, nan, infinity, -infinity, 3e38,
        -3e38,
    ];
    for &activation in Activation::ALL {
        cases.push(activate(activation, Input::uniform(&[500], F32, -8.0, 8.0)));
        cases.push(activate(activation, Input::list(F32, &extremes)).testing_fast_math());
    }
    cases.push(activate(Activation::Tanh, Input::list(F16, &[12.0])).giving(&[1.0]));
    // Near 0 only a relative bound tests anything.
    let small = Input::from_fn(&[200], F32, |i| (-0.7f64).powi(i as i32));
    cases.push(activate(Activation::Tanh, small).within(Tolerance::absolute(0.0)));
    for activation in [Activation::Silu, Activation::Gelu] {
        let gate = Input::uniform(&[5, 12], F16, -8.0, 8.0).arranged(Arrangement::Padded);
        cases.push(gated(activation, gate, Input::random(&[5, 12], F16)));
    }
    cases
}
