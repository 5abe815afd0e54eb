//! Appending to the code: handing out registers and slots, and folding constants.

use std::collections::HashMap;

use crate::code::{Code, Input, Op, Variable};
use crate::fault::Site;
use crate::lanes::{Lanewise, Register, Registers, Word, lanewise};

pub struct Builder<'a> {
    code: &'a mut Code,
    in_use: Scope,
    constants: HashMap<u32, Register>,
    /// By input. The parameters are not known, as they are not to a GPU's compiler.
    known: Vec<Option<u32>>,
    /// Where constants are folded.
    scratch: Registers,
}

/// The registers and slots in use at some point. Whatever is handed out later can be given back together.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub registers: i32,
    slots: usize,
}

impl<'a> Builder<'a> {
    pub fn new(code: &'a mut Code) -> Self {
        let scratch = Registers::new(1, 0, 3);
        Self { code, in_use: Scope::default(), constants: HashMap::new(), known: Vec::new(), scratch }
    }

    pub fn push(&mut self, op: Op) {
        self.code.ops.push(op);
    }

    /// The number that the next operation will have.
    pub fn position(&self) -> usize {
        self.code.ops.len()
    }

    /// Makes the [`Op::SkipIfIdle`] at `skip` lead here.
    pub fn land(&mut self, skip: usize) {
        self.code.ops[skip] = Op::SkipIfIdle { to: self.position() };
    }

    pub fn site(&mut self, span: naga::Span, caller: Option<Site>) -> Site {
        self.code.sites.add(span, caller)
    }

    pub fn declare(&mut self, variable: Variable) -> usize {
        self.code.variables.push(variable);
        self.code.variables.len() - 1
    }

    pub fn scope(&self) -> Scope {
        self.in_use
    }

    pub fn give_back(&mut self, to: Scope) {
        self.in_use = to;
    }

    pub fn register(&mut self) -> Register {
        self.in_use.registers += 1;
        self.code.registers = self.code.registers.max(self.in_use.registers as usize);
        Register(self.in_use.registers - 1)
    }

    /// Registers with consecutive numbers.
    pub fn registers(&mut self, count: usize) -> Vec<Register> {
        (0..count).map(|_| self.register()).collect()
    }

    pub fn slot(&mut self) -> usize {
        self.in_use.slots += 1;
        self.code.slots = self.code.slots.max(self.in_use.slots);
        self.in_use.slots - 1
    }

    pub fn input(&mut self, input: Input) -> Register {
        self.code.inputs.push(input);
        self.known.push(None);
        Register(-(self.code.inputs.len() as i32))
    }

    pub fn constant(&mut self, value: impl Word) -> Register {
        let word = value.into_word();
        if let Some(&register) = self.constants.get(&word) {
            return register;
        }
        let register = self.input(Input::Word(word));
        self.known[!register.0 as usize] = Some(word);
        self.constants.insert(word, register);
        register
    }

    pub fn known(&self, register: Register) -> Option<u32> {
        *self.known.get(usize::try_from(!register.0).ok()?)?
    }

    /// A new register with the present value of `from`.
    pub fn copy(&mut self, from: Register) -> Register {
        let to = self.register();
        self.push(Op::Map { to, from: [from; 3], function: lanewise!(|word: u32| word) });
        to
    }

    /// `function` of one to three `operands`.
    pub fn map(&mut self, function: Lanewise, operands: &[Register]) -> Register {
        let from = std::array::from_fn(|place| *operands.get(place).unwrap_or(&operands[0]));
        if let [Some(a), Some(b), Some(c)] = from.map(|register| self.known(register)) {
            let from = [0, 1, 2].map(Register);
            from.into_iter().zip([a, b, c]).for_each(|(register, word)| self.scratch[register].fill(word));
            function(&mut self.scratch, from[0], from);
            return self.constant(self.scratch[from[0]][0]);
        }
        let to = self.register();
        self.push(Op::Map { to, from, function });
        to
    }
}
