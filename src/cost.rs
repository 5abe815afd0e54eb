//! The work that an operation must do, and what limits it.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};

/// An operation's arithmetic, and the fewest bytes that it must move to and from memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    flops: f64,
    bytes: f64,
}

impl Cost {
    /// A cost of `flops` operations, where a multiply-add is two, and `bytes` read plus written.
    pub const fn new(flops: f64, bytes: f64) -> Self {
        Self { flops, bytes }
    }

    /// The floating-point operations.
    pub const fn flops(self) -> f64 {
        self.flops
    }

    /// The bytes read plus the bytes written.
    pub const fn bytes(self) -> f64 {
        self.bytes
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.flops + other.flops, self.bytes + other.bytes)
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(self.flops * factor, self.bytes * factor)
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// The roof that limits some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bound {
    /// Moving its bytes takes longer than its arithmetic.
    Memory,
    /// Its arithmetic takes longer than moving its bytes.
    Compute,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Memory => "memory",
            Self::Compute => "compute",
        })
    }
}
