//! Twins of the elementwise operations.

use std::f64::consts::{PI, SQRT_2};

use super::Array;
use crate::Activation;
use crate::tensor::broadcast_shapes;

/// `function` of each pair of elements, broadcast together.
pub fn zip(a: &Array, b: &Array, function: impl Fn(f64, f64) -> f64) -> Array {
    let shape = broadcast_shapes(&a.shape, &b.shape).expect("shapes that broadcast together");
    Array::from_fn(&shape, |index| function(a.at(index), b.at(index)))
}

pub fn select(condition: &Array, if_true: &Array, if_false: &Array) -> Array {
    let shape = zip(&zip(if_true, if_false, |a, _| a), condition, |a, _| a).shape;
    Array::from_fn(&shape, |index| if condition.at(index) == 0.0 { if_false.at(index) } else { if_true.at(index) })
}

pub fn minimum(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

pub fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x.signum() }
}

/// Either zero gives positive infinity.
pub fn rsqrt(x: f64) -> f64 {
    x.sqrt().abs().recip()
}

pub fn activate(x: f64, activation: Activation) -> f64 {
    match activation {
        Activation::Relu if x < 0.0 => 0.0,
        Activation::Relu => x,
        Activation::Gelu | Activation::GeluTanh | Activation::Silu if x == f64::NEG_INFINITY => 0.0,
        Activation::Gelu => 0.5 * x * libm::erfc(-x / SQRT_2),
        Activation::GeluTanh => 0.5 * x * (1.0 + libm::tanh((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3)))),
        Activation::Silu => x / (1.0 + libm::exp(-x)),
        Activation::Tanh => libm::tanh(x),
        Activation::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
    }
}
