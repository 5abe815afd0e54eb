//! Float operations, with the liberties that a GPU may take in them.

use half::f16;
use naga::{BinaryOperator, Scalar};

use super::Lowering;
use crate::lanes::{Lanewise, Register, lanewise};

/// A register's value as the sum of two others, the second of which may be subtracted.
#[derive(Clone, Copy)]
pub struct Sum {
    first: Register,
    op: BinaryOperator,
    second: Register,
}

impl Lowering<'_> {
    pub(super) fn float_binary(
        &mut self,
        op: BinaryOperator,
        scalar: Scalar,
        left: Register,
        right: Register,
    ) -> Register {
        if let Some(result) = self.liberties.fast_math.then(|| self.rewrite(op, scalar, left, right)).flatten() {
            return result;
        }
        let function = match op {
            BinaryOperator::Add | BinaryOperator::Subtract => {
                return self.sum(scalar, Sum { first: left, op, second: right });
            }
            BinaryOperator::Multiply => lanewise!(|a: f32, b: f32| a * b),
            BinaryOperator::Divide if self.liberties.least_accuracy => {
                lanewise!(|a: f32, b: f32| off_by_ulps(a / b, 2.0))
            }
            BinaryOperator::Divide => lanewise!(|a: f32, b: f32| a / b),
            BinaryOperator::Modulo => lanewise!(|a: f32, b: f32| a % b),
            _ => return self.compare(op, scalar, [left, right]),
        };
        self.float_operation(scalar, function, &[left, right])
    }

    /// `function` of float `operands`, rounded to `scalar`.
    pub(super) fn float_operation(&mut self, scalar: Scalar, function: Lanewise, operands: &[Register]) -> Register {
        let operands: Vec<_> = operands.iter().map(|&operand| self.flush(scalar, operand)).collect();
        self.round(scalar, function, &operands)
    }

    /// The f32 that `function` gives, rounded to `scalar`.
    pub(super) fn round(&mut self, scalar: Scalar, function: Lanewise, operands: &[Register]) -> Register {
        let mut result = self.builder.map(function, operands);
        if scalar == Scalar::F16 {
            let nearest = lanewise!(|x: f32| f16::from_f32(x).to_f32());
            let narrow = if self.liberties.least_accuracy { lanewise!(|x: f32| truncate_to_f16(x)) } else { nearest };
            result = self.builder.map(narrow, &[result]);
        }
        self.flush(scalar, result)
    }

    pub(super) fn flush(&mut self, scalar: Scalar, value: Register) -> Register {
        if !self.liberties.flush_subnormals {
            return value;
        }
        let least = if scalar == Scalar::F16 { f16::MIN_POSITIVE.to_f32() } else { f32::MIN_POSITIVE };
        let least = self.builder.constant(least);
        self.builder
            .map(lanewise!(|x: f32, least: f32| if x.abs() < least { 0f32.copysign(x) } else { x }), &[value, least])
    }

    /// The word that holds a `pair` of f16 values.
    pub(super) fn pack_halves(&mut self, pair: &[Register]) -> Register {
        let pack = lanewise!(|low: f32, high: f32| {
            u32::from(f16::from_f32(low).to_bits()) | u32::from(f16::from_f32(high).to_bits()) << 16
        });
        self.builder.map(pack, pair)
    }

    pub(super) fn unpack_halves(&mut self, word: Register) -> [Register; 2] {
        let low = lanewise!(|word: u32| f16::from_bits(word as u16).to_f32());
        let high = lanewise!(|word: u32| f16::from_bits((word >> 16) as u16).to_f32());
        [low, high].map(|half| self.builder.map(half, &[word]))
    }

    fn sum(&mut self, scalar: Scalar, sum: Sum) -> Register {
        let (add, subtract) = (lanewise!(|a: f32, b: f32| a + b), lanewise!(|a: f32, b: f32| a - b));
        let function = if sum.op == BinaryOperator::Add { add } else { subtract };
        let result = self.float_operation(scalar, function, &[sum.first, sum.second]);
        if self.liberties.fast_math && self.builder.known(result).is_none() {
            self.sums.insert(result, sum);
        }
        result
    }

    /// What a compiler may put in the operation's place, if it takes floats for real numbers.
    fn rewrite(&mut self, op: BinaryOperator, scalar: Scalar, left: Register, right: Register) -> Option<Register> {
        use BinaryOperator::{Add, Multiply, Subtract};
        let is_zero = |register| self.builder.known(register).is_some_and(|word| f32::from_bits(word) == 0.0);
        match (op, self.sums.get(&left).copied(), self.sums.get(&right).copied()) {
            (Multiply, ..) if is_zero(left) || is_zero(right) => Some(self.builder.constant(0f32)),
            (Subtract, ..) if left == right => Some(self.builder.constant(0f32)),
            // (a ± b) ± c becomes (a ± c) ± b.
            (Add | Subtract, Some(inner), _) => {
                let first = self.sum(scalar, Sum { first: inner.first, op, second: right });
                Some(self.sum(scalar, Sum { first, ..inner }))
            }
            // a ± (b ± c) becomes (a ± b) ± c.
            (Add | Subtract, _, Some(inner)) => {
                let first = self.sum(scalar, Sum { first: left, op, second: inner.first });
                Some(self.sum(scalar, Sum { first, op: if op == inner.op { Add } else { Subtract }, ..inner }))
            }
            _ => None,
        }
    }

    fn compare(&mut self, op: BinaryOperator, scalar: Scalar, operands: [Register; 2]) -> Register {
        let operands = operands.map(|operand| self.flush(scalar, operand));
        let function = match op {
            BinaryOperator::Equal => lanewise!(|a: f32, b: f32| a == b),
            BinaryOperator::NotEqual => lanewise!(|a: f32, b: f32| a != b),
            BinaryOperator::Less => lanewise!(|a: f32, b: f32| a < b),
            BinaryOperator::LessEqual => lanewise!(|a: f32, b: f32| a <= b),
            BinaryOperator::Greater => lanewise!(|a: f32, b: f32| a > b),
            BinaryOperator::GreaterEqual => lanewise!(|a: f32, b: f32| a >= b),
            _ => unreachable!("validation allows floats no {op:?}"),
        };
        let answer = self.builder.map(function, &operands);
        if !self.liberties.fast_math {
            return answer;
        }
        // A compiler may test the opposite and swap the branches, which gives the other answer for NaN.
        let for_nan = lanewise!(|answer: bool, a: f32, b: f32| answer ^ (a.is_nan() | b.is_nan()));
        self.builder.map(for_nan, &[answer, operands[0], operands[1]])
    }
}

/// `exact`, wrong by `error` in a direction that looks random but is the same for the same value.
pub fn off_by(exact: f32, error: f32) -> f32 {
    let error = if exact.to_bits().count_ones().is_multiple_of(2) { error } else { -error };
    if (exact + error).is_finite() { exact + error } else { exact }
}

/// Like [`off_by`], in units of the last place. Zero stays zero.
pub fn off_by_ulps(exact: f32, ulps: f32) -> f32 {
    off_by(exact, ulps.floor() * f32::from_bits(exact.to_bits() & 0x7f80_0000) * f32::EPSILON)
}

fn truncate_to_f16(x: f32) -> f32 {
    let nearest = f16::from_f32(x);
    f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32().abs() > x.abs())).to_f32()
}
