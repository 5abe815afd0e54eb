//! Statements and calls, and the parking of lanes that stands for their control flow.

use naga::{Barrier, Block, Expression, Function, Handle, Statement, SwitchCase, SwitchValue};

use super::{Frame, Lowering, Value};
use crate::code::Op;
use crate::fault::Result;
use crate::lanes::{Register, lanewise};

impl Lowering<'_> {
    /// Lowers the function of the current frame.
    pub(super) fn function_body(&mut self) -> Result {
        let function = self.frame.function;
        self.frame.returned = self.builder.slot();
        for (_, local) in function.local_variables.iter() {
            let initial = local.init.map(|init| self.words(init)).transpose()?;
            let pointer = self.variable(self.types.inner(local.ty), initial);
            self.frame.locals.push(pointer);
        }
        self.statements(&function.body)?;
        self.resume(self.frame.returned);
        Ok(())
    }

    /// Runs `lower`, and then reuses the registers and slots that it took. naga's scopes make that safe.
    fn scoped(&mut self, lower: impl FnOnce(&mut Self) -> Result) -> Result {
        let scope = self.builder.scope();
        lower(self)?;
        self.builder.give_back(scope);
        self.sums.retain(|register, _| register.0 < scope.registers);
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Result {
        self.scoped(|this| this.statements(block))
    }

    fn statements(&mut self, block: &Block) -> Result {
        let (mut skips, mut may_be_idle) = (Vec::new(), true);
        for (statement, &span) in block.span_iter() {
            if may_be_idle {
                skips.push(self.builder.position());
                self.builder.push(Op::SkipIfIdle { to: 0 });
            }
            self.span = span;
            self.statement(statement)?;
            may_be_idle = !matches!(statement, Statement::Emit(_) | Statement::Store { .. } | Statement::Call { .. });
        }
        skips.into_iter().for_each(|skip| self.builder.land(skip));
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result {
        match *statement {
            Statement::Emit(ref range) => return range.clone().try_for_each(|expression| self.emit(expression)),
            Statement::Block(ref block) => self.block(block)?,
            Statement::If { condition, ref accept, ref reject } => self.branch(condition, accept, reject)?,
            Statement::Switch { selector, ref cases } => self.scoped(|this| this.switch(selector, cases))?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.scoped(|this| this.repeat(body, continuing, break_if))?;
            }
            Statement::Break => self.park(self.frame.broken),
            Statement::Continue => self.park(self.frame.continued),
            Statement::Return { value } => {
                let words = value.map(|value| self.words(value)).transpose()?.unwrap_or_default();
                for (&to, from) in self.frame.result.iter().zip(words) {
                    self.builder.push(Op::Assign { to, from });
                }
                self.park(self.frame.returned);
            }
            Statement::Call { function, ref arguments, result } => self.call(function, arguments, result)?,
            Statement::Store { pointer, value } => {
                let (ty, words) = (self.types.pointee(self.type_of(pointer)), self.words(value)?);
                let pointer = self.pointer(pointer)?;
                self.store(&pointer, &ty, &words);
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier),
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.barrier(Barrier::WORK_GROUP);
                let words = self.load_through(pointer)?;
                self.barrier(Barrier::WORK_GROUP);
                self.define(result, words);
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let old = self.atomic(pointer, fun, value)?;
                result.into_iter().for_each(|result| self.define(result, vec![old]));
            }
            Statement::SubgroupBallot { result, predicate } => {
                self.ballot(predicate).map(|words| self.define(result, words))?;
            }
            Statement::SubgroupGather { mode, argument, result } => {
                self.gather(mode, argument).map(|words| self.define(result, words))?;
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                self.collective(op, collective_op, argument).map(|words| self.define(result, words))?;
            }
            Statement::CooperativeStore { target, ref data } => self.store_fragment(target, data)?,
            ref other => return Err(self.unsupported(other)),
        }
        Ok(())
    }

    fn branch(&mut self, condition: Handle<Expression>, accept: &Block, reject: &Block) -> Result {
        let condition = self.words(condition)?[0];
        if let Some(known) = self.builder.known(condition) {
            return self.block(if known != 0 { accept } else { reject });
        }
        self.scoped(|this| {
            let (slot, when) = (this.builder.slot(), this.builder.map(lanewise!(|x: bool| !x), &[condition]));
            this.builder.push(Op::Park { slot, when });
            this.block(accept)?;
            this.builder.push(Op::Swap { slot });
            this.block(reject)?;
            this.resume(slot);
            Ok(())
        })
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase]) -> Result {
        let (selector, waiting) = (self.words(selector)?[0], self.builder.slot());
        let outer = std::mem::replace(&mut self.frame.broken, self.builder.slot());
        let matches: Vec<_> = cases.iter().map(|case| self.is_case(selector, case.value)).collect();
        let unmatched = matches.iter().flatten().fold(self.builder.constant(true), |unmatched, &matched| {
            self.builder.map(lanewise!(|unmatched: bool, matched: bool| unmatched & !matched), &[unmatched, matched])
        });
        self.park(waiting);
        for (case, matched) in cases.iter().zip(matches) {
            self.builder.push(Op::Resume { slot: waiting, when: matched.unwrap_or(unmatched) });
            self.block(&case.body)?;
            if !case.fall_through {
                self.park(self.frame.broken);
            }
        }
        self.resume(self.frame.broken);
        self.frame.broken = outer;
        Ok(())
    }

    fn is_case(&mut self, selector: Register, value: SwitchValue) -> Option<Register> {
        let value = match value {
            SwitchValue::I32(value) => self.builder.constant(value),
            SwitchValue::U32(value) => self.builder.constant(value),
            SwitchValue::Default => return None,
        };
        Some(self.builder.map(lanewise!(|a: u32, b: u32| a == b), &[selector, value]))
    }

    fn repeat(&mut self, body: &Block, continuing: &Block, break_if: Option<Handle<Expression>>) -> Result {
        let (outer, site) = ((self.frame.broken, self.frame.continued), self.site());
        let (broken, continued, start) = (self.builder.slot(), self.builder.slot(), self.builder.position());
        (self.frame.broken, self.frame.continued) = (broken, continued);
        // No scope of its own, since `continuing` may use the body's values.
        self.statements(body)?;
        self.resume(continued);
        self.statements(continuing)?;
        if let Some(condition) = break_if {
            let when = self.words(condition)?[0];
            self.builder.push(Op::Park { slot: broken, when });
        }
        self.builder.push(Op::RepeatUnlessIdle { from: start, site });
        self.resume(broken);
        (self.frame.broken, self.frame.continued) = outer;
        Ok(())
    }

    fn call(
        &mut self,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) -> Result {
        let arguments = arguments.iter().map(|&argument| self.value(argument)).collect::<Result<Vec<Value>>>()?;
        let mut callee =
            Frame::new(&self.module.functions[function], &self.info[function], arguments, Some(self.site()));
        let words = callee.function.result.as_ref().map_or(0, |result| self.types.words(self.types.inner(result.ty)));
        callee.result = self.builder.registers(words);

        let caller = std::mem::replace(&mut self.frame, callee);
        self.scoped(Self::function_body)?;
        let callee = std::mem::replace(&mut self.frame, caller);
        result.into_iter().for_each(|result| self.define(result, callee.result.clone()));
        Ok(())
    }

    fn barrier(&mut self, barrier: Barrier) {
        if !self.without_barriers {
            let site = self.site();
            self.builder.push(Op::Barrier(barrier, site));
        }
    }

    fn park(&mut self, slot: usize) {
        let when = self.builder.constant(true);
        self.builder.push(Op::Park { slot, when });
    }

    fn resume(&mut self, slot: usize) {
        let when = self.builder.constant(true);
        self.builder.push(Op::Resume { slot, when });
    }
}
