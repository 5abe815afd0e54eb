//! Evaluating expressions into registers.

use naga::{Expression, Handle, Literal, RelationalFunction, Scalar, TypeInner};

use super::pointers::Pointer;
use super::{Lowering, Value};
use crate::code::Op;
use crate::fault::Result;
use crate::lanes::{Register, lanewise};

impl Lowering<'_> {
    /// Evaluates `expression` at this point of the code.
    pub(super) fn emit(&mut self, expression: Handle<Expression>) -> Result {
        self.span = self.frame.function.expressions.get_span(expression);
        self.frame.values[expression.index()] = Some(self.evaluate(expression)?);
        Ok(())
    }

    /// Gives the result of a statement its value.
    pub(super) fn define(&mut self, result: Handle<Expression>, words: Vec<Register>) {
        self.frame.values[result.index()] = Some(Value::Words(words));
    }

    /// What was emitted for `expression`. Constants, arguments and variables are never emitted, and take no code.
    pub(super) fn value(&mut self, expression: Handle<Expression>) -> Result<Value> {
        self.frame.values[expression.index()].clone().map_or_else(|| self.evaluate(expression), Ok)
    }

    pub(super) fn words(&mut self, expression: Handle<Expression>) -> Result<Vec<Register>> {
        let Value::Words(words) = self.value(expression)? else { unreachable!("validation made it a value") };
        Ok(words)
    }

    pub(super) fn pointer(&mut self, expression: Handle<Expression>) -> Result<Pointer> {
        let Value::Pointer(pointer) = self.value(expression)? else { unreachable!("validation made it a pointer") };
        Ok(pointer)
    }

    pub(super) fn load_through(&mut self, pointer: Handle<Expression>) -> Result<Vec<Register>> {
        let (ty, pointer) = (self.types.pointee(self.type_of(pointer)), self.pointer(pointer)?);
        Ok(self.load(&pointer, &ty))
    }

    /// The value of a constant expression outside any function, which naga has already folded.
    pub(super) fn module_constant(&mut self, expression: Handle<Expression>) -> Result<Vec<Register>> {
        self.construct(&self.module.global_expressions[expression], Self::module_constant)
    }

    fn evaluate(&mut self, handle: Handle<Expression>) -> Result<Value> {
        let expression = &self.frame.function.expressions[handle];
        let words = match *expression {
            Expression::FunctionArgument(number) => return Ok(self.frame.arguments[number as usize].clone()),
            Expression::LocalVariable(local) => return Ok(Value::Pointer(self.frame.locals[local.index()].clone())),
            Expression::GlobalVariable(global) => {
                // A function may name a variable and never use it.
                let pointer = self.globals[global.index()].clone();
                return pointer.map(Value::Pointer).ok_or_else(|| self.unsupported("a pointer to an unused variable"));
            }
            Expression::Access { base, index } => {
                let index = self.words(index)?[0];
                return self.access(handle, base, index);
            }
            Expression::AccessIndex { base, index } => {
                let index = self.builder.constant(index);
                return self.access(handle, base, index);
            }
            Expression::Load { pointer } => self.load_through(pointer)?,
            Expression::ArrayLength(array) => vec![self.array_length(array)?],
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.words(vector)?;
                pattern[..size as usize].iter().map(|&component| vector[component as usize]).collect()
            }
            Expression::Select { condition, accept, reject } => {
                let select =
                    lanewise!(|condition: bool, accept: u32, reject: u32| if condition { accept } else { reject });
                self.componentwise(&[condition, accept, reject], |this, operands| this.builder.map(select, operands))?
            }
            Expression::Relational { fun: fun @ (RelationalFunction::All | RelationalFunction::Any), argument } => {
                let (and, or) = (lanewise!(|a: u32, b: u32| a & b), lanewise!(|a: u32, b: u32| a | b));
                let join = if fun == RelationalFunction::All { and } else { or };
                self.words(argument)?.into_iter().reduce(|a, b| self.builder.map(join, &[a, b])).into_iter().collect()
            }
            Expression::Unary { op, expr } => {
                let scalar = self.scalar_of(expr);
                self.componentwise(&[expr], |this, operands| this.unary(op, scalar, operands[0]))?
            }
            Expression::Binary { op, left, right } => self.binary_expression(op, left, right)?,
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                self.math(fun, &[Some(arg), arg1, arg2, arg3].into_iter().flatten().collect::<Vec<_>>())?
            }
            Expression::As { expr, target } => {
                let source = self.scalar_of(expr);
                self.componentwise(&[expr], |this, operands| this.convert(source, target, operands[0]))?
            }
            Expression::Bitcast { expr, .. } => {
                let words = self.words(expr)?;
                self.bitcast(self.scalar_of(expr), self.scalar_of(handle), &words)
            }
            Expression::CooperativeLoad { ref data, .. } => self.load_fragment(handle, data)?,
            Expression::CooperativeMultiplyAdd { a, b, c } => self.multiply_fragments(handle, [a, b, c])?,
            _ => self.construct(expression, Self::words)?,
        };
        Ok(Value::Words(words))
    }

    /// The expressions that only arrange other values, which `operand` gives.
    fn construct(
        &mut self,
        expression: &Expression,
        operand: fn(&mut Self, Handle<Expression>) -> Result<Vec<Register>>,
    ) -> Result<Vec<Register>> {
        Ok(match *expression {
            Expression::Literal(Literal::U32(value)) => vec![self.builder.constant(value)],
            Expression::Literal(Literal::I32(value)) => vec![self.builder.constant(value)],
            Expression::Literal(Literal::F32(value)) => vec![self.builder.constant(value)],
            Expression::Literal(Literal::F16(value)) => vec![self.builder.constant(value.to_f32())],
            Expression::Literal(Literal::Bool(value)) => vec![self.builder.constant(value)],
            Expression::Constant(constant) => self.module_constant(self.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zeros(self.types.inner(ty)),
            Expression::Splat { size, value } => operand(self, value)?.repeat(size as usize),
            Expression::Compose { ref components, .. } => {
                components.iter().map(|&component| operand(self, component)).collect::<Result<Vec<_>>>()?.concat()
            }
            ref other => return Err(self.unsupported(other)),
        })
    }

    fn access(&mut self, result: Handle<Expression>, base: Handle<Expression>, index: Register) -> Result<Value> {
        Ok(match self.value(base)? {
            Value::Pointer(pointer) => {
                Value::Pointer(self.step(pointer, &self.types.pointee(self.type_of(base)), index))
            }
            Value::Words(words) => {
                let part = self.step(Pointer::to_constant(words), self.type_of(base), index);
                Value::Words(self.load(&part, self.type_of(result)))
            }
        })
    }

    fn array_length(&mut self, array: Handle<Expression>) -> Result<Register> {
        let TypeInner::Array { stride, .. } = self.types.pointee(self.type_of(array)) else {
            unreachable!("validation made it an array")
        };
        let (pointer, bytes) = (self.pointer(array)?, self.builder.register());
        let address = self.address(&pointer);
        self.builder.push(Op::Length { to: bytes, variable: address.variable });
        let [start, stride] = [address.offset, stride].map(|number| self.builder.constant(number));
        let length = lanewise!(|bytes: u32, start: u32, stride: u32| bytes.saturating_sub(start) / stride);
        Ok(self.builder.map(length, &[bytes, start, stride]))
    }

    /// `function` of the operands' first components, then of their second ones, and so on. A scalar goes with each.
    pub(super) fn componentwise(
        &mut self,
        operands: &[Handle<Expression>],
        mut function: impl FnMut(&mut Self, &[Register]) -> Register,
    ) -> Result<Vec<Register>> {
        let operands = operands.iter().map(|&operand| self.words(operand)).collect::<Result<Vec<_>>>()?;
        let components = operands.iter().map(Vec::len).max().unwrap_or(0);
        let nth = |component: usize| operands.iter().map(|words| words[component % words.len()]).collect::<Vec<_>>();
        Ok((0..components).map(|component| function(self, &nth(component))).collect())
    }

    fn bitcast(&mut self, source: Scalar, target: Scalar, words: &[Register]) -> Vec<Register> {
        match (source == Scalar::F16, target == Scalar::F16) {
            (true, false) => words.chunks(2).map(|pair| self.pack_halves(pair)).collect(),
            (false, true) => words.iter().flat_map(|&word| self.unpack_halves(word)).collect(),
            _ => words.to_vec(),
        }
    }
}
