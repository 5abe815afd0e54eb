//! Operators and conversions.

use naga::{BinaryOperator, Expression, Handle, Scalar, ScalarKind, TypeInner, UnaryOperator};

use super::Lowering;
use crate::fault::Result;
use crate::lanes::{Lanewise, Register, lanewise};

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOperator, scalar: Scalar, operand: Register) -> Register {
        let function = match (op, scalar.kind) {
            (UnaryOperator::Negate, ScalarKind::Float) => lanewise!(|x: f32| -x),
            (UnaryOperator::Negate, _) => lanewise!(|x: u32| x.wrapping_neg()),
            (UnaryOperator::LogicalNot, _) => lanewise!(|x: bool| !x),
            (UnaryOperator::BitwiseNot, _) => lanewise!(|x: u32| !x),
        };
        self.builder.map(function, &[operand])
    }

    pub(super) fn binary_expression(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let scalar = self.scalar_of(left);
        let depth = match (op, self.type_of(left), self.type_of(right)) {
            (
                BinaryOperator::Multiply,
                TypeInner::Vector { .. } | TypeInner::Matrix { .. },
                TypeInner::Matrix { rows, .. },
            )
            | (BinaryOperator::Multiply, TypeInner::Matrix { .. }, TypeInner::Vector { size: rows, .. }) => {
                *rows as usize
            }
            _ => return self.componentwise(&[left, right], |this, pair| this.binary(op, scalar, pair[0], pair[1])),
        };
        // Matrices are held column by column. A vector is one row on the left, and one column on the right.
        let (left, right) = (self.words(left)?, self.words(right)?);
        let rows = left.len() / depth;
        let row = |number: usize| left[number..].iter().copied().step_by(rows).collect::<Vec<_>>();
        let places = right.chunks(depth).flat_map(|column| (0..rows).map(move |number| (number, column)));
        Ok(places.map(|(number, column)| self.dot(scalar, &row(number), column)).collect())
    }

    pub(super) fn dot(&mut self, scalar: Scalar, left: &[Register], right: &[Register]) -> Register {
        let pairs = left.iter().zip(right);
        let products: Vec<_> = pairs.map(|(&a, &b)| self.binary(BinaryOperator::Multiply, scalar, a, b)).collect();
        let sum = products.into_iter().reduce(|sum, product| self.binary(BinaryOperator::Add, scalar, sum, product));
        sum.expect("a vector has components")
    }

    pub(super) fn binary(&mut self, op: BinaryOperator, scalar: Scalar, left: Register, right: Register) -> Register {
        match scalar.kind {
            ScalarKind::Float => self.float_binary(op, scalar, left, right),
            ScalarKind::Sint => self.builder.map(signed(op), &[left, right]),
            _ => self.builder.map(unsigned(op), &[left, right]),
        }
    }

    pub(super) fn convert(&mut self, source: Scalar, target: Scalar, operand: Register) -> Register {
        use ScalarKind::{Bool, Float, Sint};
        let function = match (source.kind, target.kind) {
            (Float, Float) => return self.float_operation(target, lanewise!(|x: f32| x), &[operand]),
            (Sint, Float) => return self.round(target, lanewise!(|x: i32| x as f32), &[operand]),
            (_, Float) => return self.round(target, lanewise!(|x: u32| x as f32), &[operand]),
            (Float, Bool) => lanewise!(|x: f32| x != 0.0),
            // WGSL clamps to the largest integer that an f32 can hold.
            (Float, Sint) => lanewise!(|x: f32| x.min(2_147_483_520.0) as i32),
            (Float, _) => lanewise!(|x: f32| x.min(4_294_967_040.0) as u32),
            (_, Bool) => lanewise!(|x: u32| x != 0),
            _ => return operand,
        };
        self.builder.map(function, &[operand])
    }
}

/// For u32 and bool. Dividing by zero gives the dividend, and a shift is taken modulo 32, as WGSL says.
fn unsigned(op: BinaryOperator) -> Lanewise {
    match op {
        BinaryOperator::Add => lanewise!(|a: u32, b: u32| a.wrapping_add(b)),
        BinaryOperator::Subtract => lanewise!(|a: u32, b: u32| a.wrapping_sub(b)),
        BinaryOperator::Multiply => lanewise!(|a: u32, b: u32| a.wrapping_mul(b)),
        BinaryOperator::Divide => lanewise!(|a: u32, b: u32| a / b.max(1)),
        BinaryOperator::Modulo => lanewise!(|a: u32, b: u32| a % b.max(1)),
        BinaryOperator::Equal => lanewise!(|a: u32, b: u32| a == b),
        BinaryOperator::NotEqual => lanewise!(|a: u32, b: u32| a != b),
        BinaryOperator::Less => lanewise!(|a: u32, b: u32| a < b),
        BinaryOperator::LessEqual => lanewise!(|a: u32, b: u32| a <= b),
        BinaryOperator::Greater => lanewise!(|a: u32, b: u32| a > b),
        BinaryOperator::GreaterEqual => lanewise!(|a: u32, b: u32| a >= b),
        BinaryOperator::And | BinaryOperator::LogicalAnd => lanewise!(|a: u32, b: u32| a & b),
        BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => lanewise!(|a: u32, b: u32| a | b),
        BinaryOperator::ExclusiveOr => lanewise!(|a: u32, b: u32| a ^ b),
        BinaryOperator::ShiftLeft => lanewise!(|a: u32, b: u32| a.wrapping_shl(b)),
        BinaryOperator::ShiftRight => lanewise!(|a: u32, b: u32| a.wrapping_shr(b)),
    }
}

fn signed(op: BinaryOperator) -> Lanewise {
    match op {
        BinaryOperator::Divide => lanewise!(|a: i32, b: i32| a.checked_div(b).unwrap_or(a)),
        BinaryOperator::Modulo => lanewise!(|a: i32, b: i32| a.checked_rem(b).unwrap_or(0)),
        BinaryOperator::Less => lanewise!(|a: i32, b: i32| a < b),
        BinaryOperator::LessEqual => lanewise!(|a: i32, b: i32| a <= b),
        BinaryOperator::Greater => lanewise!(|a: i32, b: i32| a > b),
        BinaryOperator::GreaterEqual => lanewise!(|a: i32, b: i32| a >= b),
        BinaryOperator::ShiftRight => lanewise!(|a: i32, b: u32| a.wrapping_shr(b)),
        _ => unsigned(op),
    }
}
