//! Operations in which invocations meet: subgroup functions, cooperative matrices and atomics.

use naga::{AtomicFunction, BuiltIn, CollectiveOperation, CooperativeData, Direction, Expression, GatherMode, Handle};
use naga::{Scalar, ScalarKind, SubgroupOperation, TypeInner};

use super::Lowering;
use crate::code::{Combine, Fragment, Input, Op, Tile};
use crate::fault::Result;
use crate::lanes::{Register, Word, lanewise};

impl Lowering<'_> {
    pub(super) fn collective(
        &mut self,
        op: SubgroupOperation,
        kind: CollectiveOperation,
        argument: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let scalar = self.scalar_of(argument);
        let (combine, identity) = monoid(op, scalar.kind);
        self.componentwise(&[argument], |this, operand| {
            let combined = this.across_lanes(operand[0], kind, combine, identity);
            this.convert(scalar, scalar, combined)
        })
    }

    pub(super) fn ballot(&mut self, predicate: Option<Handle<Expression>>) -> Result<Vec<Register>> {
        let votes = match predicate {
            Some(predicate) => self.words(predicate)?[0],
            None => self.builder.constant(true),
        };
        let (lane, words) = (self.lane(), [0u32, 1, 2, 3].map(|word| self.builder.constant(word)));
        let bit = lanewise!(|vote: u32, lane: u32, word: u32| if lane / 32 == word { vote << (lane % 32) } else { 0 });
        let bits = words.map(|word| self.builder.map(bit, &[votes, lane, word]));
        Ok(bits.map(|bit| self.across_lanes(bit, CollectiveOperation::Reduce, |a, b| a | b, 0)).to_vec())
    }

    pub(super) fn gather(&mut self, mode: GatherMode, argument: Handle<Expression>) -> Result<Vec<Register>> {
        let (own, xor) = (self.lane(), lanewise!(|own: u32, mask: u32| own ^ mask));
        let (source, operand) = match mode {
            GatherMode::BroadcastFirst => {
                let first = self.across_lanes(own, CollectiveOperation::Reduce, u32::min, u32::MAX);
                (lanewise!(|_own: u32, lane: u32| lane), first)
            }
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => {
                (lanewise!(|_own: u32, lane: u32| lane), self.words(lane)?[0])
            }
            GatherMode::ShuffleDown(by) => (lanewise!(|own: u32, by: u32| own.saturating_add(by)), self.words(by)?[0]),
            GatherMode::ShuffleUp(by) => (lanewise!(|own: u32, by: u32| own.wrapping_sub(by)), self.words(by)?[0]),
            GatherMode::ShuffleXor(mask) => (xor, self.words(mask)?[0]),
            GatherMode::QuadBroadcast(lane) => (lanewise!(|own: u32, lane: u32| own & !3 | lane), self.words(lane)?[0]),
            GatherMode::QuadSwap(Direction::X) => (xor, self.builder.constant(1u32)),
            GatherMode::QuadSwap(Direction::Y) => (xor, self.builder.constant(2u32)),
            GatherMode::QuadSwap(Direction::Diagonal) => (xor, self.builder.constant(3u32)),
        };
        let lane = self.builder.map(source, &[own, operand]);
        self.componentwise(&[argument], |this, operand| {
            let to = this.builder.register();
            this.builder.push(Op::Shuffle { to, from: operand[0], lane });
            to
        })
    }

    /// Returns the word that was there before.
    pub(super) fn atomic(
        &mut self,
        pointer: Handle<Expression>,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Result<Register> {
        let kind = self.scalar_of(value).kind;
        let combine = match function {
            AtomicFunction::Add if kind != ScalarKind::Float => u32::wrapping_add,
            AtomicFunction::Subtract if kind != ScalarKind::Float => u32::wrapping_sub,
            AtomicFunction::And => monoid(SubgroupOperation::And, kind).0,
            AtomicFunction::InclusiveOr => monoid(SubgroupOperation::Or, kind).0,
            AtomicFunction::ExclusiveOr => monoid(SubgroupOperation::Xor, kind).0,
            AtomicFunction::Min => monoid(SubgroupOperation::Min, kind).0,
            AtomicFunction::Max => monoid(SubgroupOperation::Max, kind).0,
            AtomicFunction::Exchange { compare: None } => |_, new| new,
            other => return Err(self.unsupported(other)),
        };
        let (pointer, operand, to) = (self.pointer(pointer)?, self.words(value)?[0], self.builder.register());
        let at = self.address(&pointer);
        self.builder.push(Op::Atomic { to, at, operand, combine });
        Ok(to)
    }

    pub(super) fn load_fragment(
        &mut self,
        result: Handle<Expression>,
        data: &CooperativeData,
    ) -> Result<Vec<Register>> {
        let (tile, registers) = (self.tile(data)?, self.fresh(result));
        self.builder.push(Op::LoadFragment(Box::new((self.fragment(result, registers.clone()), tile))));
        Ok(registers)
    }

    pub(super) fn store_fragment(&mut self, value: Handle<Expression>, data: &CooperativeData) -> Result {
        let (tile, registers) = (self.tile(data)?, self.words(value)?);
        self.builder.push(Op::StoreFragment(Box::new((self.fragment(value, registers), tile))));
        Ok(())
    }

    pub(super) fn multiply_fragments(
        &mut self,
        result: Handle<Expression>,
        operands: [Handle<Expression>; 3],
    ) -> Result<Vec<Register>> {
        let [a, b, c] = operands.map(|operand| {
            let scalar = self.scalar_of(operand);
            let flushed = self.componentwise(&[operand], |this, word| this.flush(scalar, word[0]))?;
            Ok(self.fragment(operand, flushed))
        });
        let (registers, site) = (self.fresh(result), self.site());
        self.builder
            .push(Op::MultiplyFragments(Box::new([self.fragment(result, registers.clone()), a?, b?, c?]), site));
        Ok(registers)
    }

    fn fresh(&mut self, result: Handle<Expression>) -> Vec<Register> {
        self.builder.registers(self.types.words(self.type_of(result)))
    }

    fn fragment(&self, expression: Handle<Expression>, registers: Vec<Register>) -> Fragment {
        let TypeInner::CooperativeMatrix { rows, scalar, .. } = *self.type_of(expression) else {
            unreachable!("validation made it a cooperative matrix")
        };
        Fragment { registers, side: rows as usize, is_f16: scalar == Scalar::F16 }
    }

    fn tile(&mut self, data: &CooperativeData) -> Result<Tile> {
        // The stride counts whatever the pointer points to, which may be a vector.
        let unit = self.types.pointee(self.type_of(data.pointer)).size(self.module.to_ctx());
        let operands = [self.words(data.stride)?[0], self.builder.constant(unit)];
        let stride = self.builder.map(lanewise!(|stride: u32, unit: u32| stride.saturating_mul(unit)), &operands);
        let pointer = self.pointer(data.pointer)?;
        Ok(Tile { at: self.address(&pointer), stride, row_major: data.row_major })
    }

    fn lane(&mut self) -> Register {
        self.builder.input(Input::Builtin(BuiltIn::SubgroupInvocationId, 0))
    }

    fn across_lanes(&mut self, from: Register, kind: CollectiveOperation, combine: Combine, identity: u32) -> Register {
        let to = self.builder.register();
        self.builder.push(Op::Collective { to, from, kind, combine, identity });
        to
    }
}

/// How `op` combines two words of `kind`, and the word that changes nothing.
fn monoid(op: SubgroupOperation, kind: ScalarKind) -> (Combine, u32) {
    macro_rules! on {
        ($type:ty, $function:expr, $identity:expr) => {
            (|a, b| $function(<$type>::from_word(a), <$type>::from_word(b)).into_word(), <$type>::into_word($identity))
        };
    }
    use ScalarKind::{Float, Sint};
    match (op, kind) {
        (SubgroupOperation::Add, Float) => on!(f32, std::ops::Add::add, 0.0),
        (SubgroupOperation::Mul, Float) => on!(f32, std::ops::Mul::mul, 1.0),
        (SubgroupOperation::Min, Float) => on!(f32, f32::min, f32::INFINITY),
        (SubgroupOperation::Max, Float) => on!(f32, f32::max, f32::NEG_INFINITY),
        (SubgroupOperation::Min, Sint) => on!(i32, i32::min, i32::MAX),
        (SubgroupOperation::Max, Sint) => on!(i32, i32::max, i32::MIN),
        (SubgroupOperation::Add, _) => (u32::wrapping_add, 0),
        (SubgroupOperation::Mul, _) => (u32::wrapping_mul, 1),
        (SubgroupOperation::Min, _) => (u32::min, u32::MAX),
        (SubgroupOperation::Max, _) => (u32::max, 0),
        (SubgroupOperation::All | SubgroupOperation::And, _) => (|a, b| a & b, u32::MAX),
        (SubgroupOperation::Any | SubgroupOperation::Or, _) => (|a, b| a | b, 0),
        (SubgroupOperation::Xor, _) => (|a, b| a ^ b, 0),
    }
}
