//! WGSL's built-in functions.

use naga::{BinaryOperator, Expression, Handle, MathFunction as F, Scalar, ScalarKind, TypeInner};

use super::Lowering;
use super::floats::{off_by, off_by_ulps};
use crate::fault::Result;
use crate::lanes::{Lanewise, Register, lanewise};

impl Lowering<'_> {
    pub(super) fn math(&mut self, function: F, arguments: &[Handle<Expression>]) -> Result<Vec<Register>> {
        let (scalar, first) = (self.scalar_of(arguments[0]), self.words(arguments[0])?);
        Ok(match function {
            F::Dot => {
                let second = self.words(arguments[1])?;
                vec![self.dot(scalar, &first, &second)]
            }
            F::Transpose => {
                let TypeInner::Matrix { rows, .. } = *self.type_of(arguments[0]) else {
                    unreachable!("it is validated")
                };
                (0..rows as usize).flat_map(|row| first[row..].iter().copied().step_by(rows as usize)).collect()
            }
            F::Clamp => self.componentwise(arguments, |this, x| {
                let raised = this.extreme(F::Max, scalar, &[x[0], x[1]]);
                this.extreme(F::Min, scalar, &[raised, x[2]])
            })?,
            F::Min | F::Max => self.componentwise(arguments, |this, pair| this.extreme(function, scalar, pair))?,
            F::Fma if self.liberties.least_accuracy => self.componentwise(arguments, |this, x| {
                let product = this.binary(BinaryOperator::Multiply, scalar, x[0], x[1]);
                this.binary(BinaryOperator::Add, scalar, product, x[2])
            })?,
            F::Ldexp => {
                let scale = lanewise!(|x: f32, exponent: i32| (f64::from(x) * 2f64.powi(exponent)) as f32);
                self.componentwise(arguments, |this, pair| this.round(scalar, scale, pair))?
            }
            F::QuantizeToF16 => first.iter().map(|&x| self.convert(scalar, Scalar::F16, x)).collect(),
            F::Pack2x16float => {
                let pair: Vec<_> = first.iter().map(|&x| self.convert(scalar, Scalar::F16, x)).collect();
                vec![self.pack_halves(&pair)]
            }
            F::Unpack2x16float => self.unpack_halves(first[0]).map(|half| self.flush(Scalar::F16, half)).to_vec(),
            F::Pack4xI8 | F::Pack4xU8 | F::Pack4xI8Clamp | F::Pack4xU8Clamp => {
                let append = match function {
                    F::Pack4xI8Clamp => lanewise!(|word: i32, byte: i32| word << 8 | byte.clamp(-128, 127) & 0xff),
                    F::Pack4xU8Clamp => lanewise!(|word: u32, byte: u32| word << 8 | byte.min(0xff)),
                    _ => lanewise!(|word: u32, byte: u32| word << 8 | byte & 0xff),
                };
                let empty = self.builder.constant(0u32);
                vec![first.iter().rfold(empty, |word, &byte| self.builder.map(append, &[word, byte]))]
            }
            F::Unpack4xI8 | F::Unpack4xU8 => {
                let signed = lanewise!(|word: u32, shift: u32| i32::from((word >> shift) as i8));
                let byte = if function == F::Unpack4xI8 {
                    signed
                } else {
                    lanewise!(|word: u32, shift: u32| word >> shift & 0xff)
                };
                let shifts = [0u32, 8, 16, 24].map(|shift| self.builder.constant(shift));
                shifts.map(|shift| self.builder.map(byte, &[first[0], shift])).to_vec()
            }
            _ if scalar.kind == ScalarKind::Float => {
                let inexact = least_accurate(function).filter(|_| self.liberties.least_accuracy);
                let lanewise = inexact.or(of_floats(function)).ok_or_else(|| self.unsupported(function))?;
                self.componentwise(arguments, |this, operands| this.float_operation(scalar, lanewise, operands))?
            }
            _ => {
                let lanewise = of_integers(function, scalar.kind).ok_or_else(|| self.unsupported(function))?;
                self.componentwise(arguments, |this, operands| this.builder.map(lanewise, operands))?
            }
        })
    }

    /// The `min` or `max` of a `pair`.
    fn extreme(&mut self, which: F, scalar: Scalar, pair: &[Register]) -> Register {
        let function = match (which, scalar.kind) {
            // One comparison and a choice, so that a NaN comes through from one side and is dropped from the other.
            (F::Min, ScalarKind::Float) if self.liberties.fast_math => {
                lanewise!(|a: f32, b: f32| if b < a { b } else { a })
            }
            (_, ScalarKind::Float) if self.liberties.fast_math => lanewise!(|a: f32, b: f32| if b > a { b } else { a }),
            (F::Min, ScalarKind::Float) => lanewise!(|a: f32, b: f32| a.min(b)),
            (_, ScalarKind::Float) => lanewise!(|a: f32, b: f32| a.max(b)),
            (F::Min, ScalarKind::Sint) => lanewise!(|a: i32, b: i32| a.min(b)),
            (_, ScalarKind::Sint) => lanewise!(|a: i32, b: i32| a.max(b)),
            (F::Min, _) => lanewise!(|a: u32, b: u32| a.min(b)),
            _ => lanewise!(|a: u32, b: u32| a.max(b)),
        };
        let extreme = self.builder.map(function, pair);
        if scalar.kind == ScalarKind::Float { self.flush(scalar, extreme) } else { extreme }
    }
}

fn of_floats(function: F) -> Option<Lanewise> {
    Some(match function {
        // The product is exact in f64. `mul_add` would be a slow call on hosts that are not built for it.
        F::Fma => lanewise!(|a: f32, b: f32, c: f32| (f64::from(a) * f64::from(b) + f64::from(c)) as f32),
        F::Abs => lanewise!(|x: f32| x.abs()),
        F::Sign => lanewise!(|x: f32| f32::from(i8::from(x > 0.0) - i8::from(x < 0.0))),
        F::Saturate => lanewise!(|x: f32| x.clamp(0.0, 1.0)),
        F::Step => lanewise!(|edge: f32, x: f32| f32::from(edge <= x)),
        F::Mix => lanewise!(|a: f32, b: f32, t: f32| a * (1.0 - t) + b * t),
        F::Floor => lanewise!(|x: f32| x.floor()),
        F::Ceil => lanewise!(|x: f32| x.ceil()),
        F::Trunc => lanewise!(|x: f32| x.trunc()),
        F::Round => lanewise!(|x: f32| x.round_ties_even()),
        F::Fract => lanewise!(|x: f32| x - x.floor()),
        F::Sqrt => lanewise!(|x: f32| x.sqrt()),
        F::InverseSqrt => lanewise!(|x: f32| x.sqrt().recip()),
        F::Exp => lanewise!(|x: f32| x.exp()),
        F::Exp2 => lanewise!(|x: f32| x.exp2()),
        F::Log => lanewise!(|x: f32| x.ln()),
        F::Log2 => lanewise!(|x: f32| x.log2()),
        F::Pow => lanewise!(|x: f32, y: f32| (y * x.log2()).exp2()),
        F::Sin => lanewise!(|x: f32| x.sin()),
        F::Cos => lanewise!(|x: f32| x.cos()),
        F::Tanh => lanewise!(|x: f32| x.tanh()),
        _ => return None,
    })
}

/// Each function at the bound of the specification's table "Accuracy of concrete floating point built-in functions".
fn least_accurate(function: F) -> Option<Lanewise> {
    fn logarithm(x: f32, exact: f32) -> f32 {
        if (0.5..=2.0).contains(&x) { off_by(exact, 2f32.powi(-21)) } else { off_by_ulps(exact, 3.0) }
    }
    /// Nothing is promised beyond half a turn.
    fn periodic(x: f32, exact: f32) -> f32 {
        if x.abs() <= std::f32::consts::PI { off_by(exact, 2f32.powi(-11)) } else { f32::NAN }
    }
    Some(match function {
        F::Sqrt => lanewise!(|x: f32| off_by_ulps(x.sqrt(), 4.0)),
        F::InverseSqrt => lanewise!(|x: f32| off_by_ulps(x.sqrt().recip(), 2.0)),
        F::Exp => lanewise!(|x: f32| off_by_ulps(x.exp(), 3.0 + 2.0 * x.abs())),
        F::Exp2 => lanewise!(|x: f32| off_by_ulps(x.exp2(), 3.0 + 2.0 * x.abs())),
        F::Log => lanewise!(|x: f32| logarithm(x, x.ln())),
        F::Log2 => lanewise!(|x: f32| logarithm(x, x.log2())),
        F::Sin => lanewise!(|x: f32| periodic(x, x.sin())),
        F::Cos => lanewise!(|x: f32| periodic(x, x.cos())),
        F::Tanh => lanewise!(|x: f32| off_by(x.tanh(), 1e-5)),
        _ => return None,
    })
}

fn of_integers(function: F, kind: ScalarKind) -> Option<Lanewise> {
    fn dot_of_bytes(a: u32, b: u32, widen: fn(u8) -> i32) -> i32 {
        a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| widen(a) * widen(b)).sum()
    }
    /// The `count` bits from `offset` at the top of a word, and how far they are from the bottom.
    fn raised_bits(word: u32, offset: u32, count: u32) -> Option<(u32, u32)> {
        let count = count.min(32 - offset.min(32));
        (count > 0).then(|| (word << (32 - offset - count), 32 - count))
    }
    Some(match (function, kind == ScalarKind::Sint) {
        (F::Abs, true) => lanewise!(|x: i32| x.wrapping_abs()),
        (F::Abs, false) => lanewise!(|x: u32| x),
        (F::Sign, _) => lanewise!(|x: i32| x.signum()),
        (F::Dot4I8Packed, _) => lanewise!(|a: u32, b: u32| dot_of_bytes(a, b, |byte| byte.cast_signed().into())),
        (F::Dot4U8Packed, _) => lanewise!(|a: u32, b: u32| dot_of_bytes(a, b, i32::from)),
        (F::CountOneBits, _) => lanewise!(|x: u32| x.count_ones()),
        (F::CountLeadingZeros, _) => lanewise!(|x: u32| x.leading_zeros()),
        (F::CountTrailingZeros, _) => lanewise!(|x: u32| x.trailing_zeros()),
        (F::ReverseBits, _) => lanewise!(|x: u32| x.reverse_bits()),
        (F::FirstTrailingBit, _) => lanewise!(|x: u32| if x == 0 { u32::MAX } else { x.trailing_zeros() }),
        (F::FirstLeadingBit, true) => lanewise!(|x: i32| 31u32.wrapping_sub((x ^ x >> 31).leading_zeros())),
        (F::FirstLeadingBit, false) => lanewise!(|x: u32| 31u32.wrapping_sub(x.leading_zeros())),
        (F::ExtractBits, true) => lanewise!(|x: u32, offset: u32, count: u32| {
            raised_bits(x, offset, count).map_or(0, |(bits, height)| bits.cast_signed() >> height)
        }),
        (F::ExtractBits, false) => lanewise!(|x: u32, offset: u32, count: u32| {
            raised_bits(x, offset, count).map_or(0, |(bits, height)| bits >> height)
        }),
        _ => return None,
    })
}
