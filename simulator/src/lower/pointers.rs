//! Pointers, and loading and storing through them.

use std::rc::Rc;

use naga::TypeInner;

use super::Lowering;
use super::types::Distance;
use crate::code::{Address, Cell, Op};
use crate::lanes::{Register, lanewise};

/// A place within a variable. Offsets count registers or bytes, as the variable is held.
#[derive(Clone)]
pub struct Pointer {
    root: Root,
    offset: u32,
    /// The part of the offset that is only known at run time.
    dynamic: Option<Register>,
}

#[derive(Clone)]
enum Root {
    /// A function's or an invocation's own variable.
    Registers(Rc<[Register]>),
    /// A value that never changes, so that loading needs no copy.
    Constant(Rc<[Register]>),
    /// The number of a variable in workgroup or storage memory.
    Memory(usize),
}

impl Pointer {
    pub fn to_registers(registers: Vec<Register>) -> Self {
        Self { root: Root::Registers(registers.into()), offset: 0, dynamic: None }
    }

    pub fn to_constant(words: Vec<Register>) -> Self {
        Self { root: Root::Constant(words.into()), offset: 0, dynamic: None }
    }

    pub fn to_memory(variable: usize) -> Self {
        Self { root: Root::Memory(variable), offset: 0, dynamic: None }
    }

    fn measure(&self, distance: Distance) -> u32 {
        if matches!(self.root, Root::Memory(_)) { distance.bytes } else { distance.words }
    }
}

impl Lowering<'_> {
    /// The pointer to member or element number `index` of the `ty` at `base`.
    pub(super) fn step(&mut self, base: Pointer, ty: &TypeInner, index: Register) -> Pointer {
        let (elements, known) = (self.types.elements(ty), self.builder.known(index));
        // An array without a length ends with its binding, which each access is held to.
        let length = elements.and_then(|(length, _)| length);
        if let Some(index) = known.filter(|&index| length.is_none_or(|length| index < length)) {
            let offset = base.offset.saturating_add(base.measure(self.types.start(ty, index)));
            return Pointer { offset, ..base };
        }
        if let Some(length) = length {
            let site = self.site();
            self.builder.push(Op::CheckIndex { index, length, site });
        }
        let (_, each) = elements.expect("validation gives a struct only constant indices");
        let (stride, start) = (self.builder.constant(base.measure(each)), self.dynamic_offset(&base));
        // Saturating, so that a wild index cannot wrap around into the variable.
        let offset =
            lanewise!(|start: u32, index: u32, stride: u32| start.saturating_add(index.saturating_mul(stride)));
        Pointer { dynamic: Some(self.builder.map(offset, &[start, index, stride])), ..base }
    }

    /// The address of a pointer into memory.
    pub(super) fn address(&mut self, pointer: &Pointer) -> Address {
        let Root::Memory(variable) = pointer.root else { unreachable!("validation puts this operand in memory") };
        Address { variable, offset: pointer.offset, dynamic: self.dynamic_offset(pointer), site: self.site() }
    }

    pub(super) fn load(&mut self, pointer: &Pointer, ty: &TypeInner) -> Vec<Register> {
        let places = pointer.offset as usize..pointer.offset as usize + self.types.words(ty);
        match (&pointer.root, pointer.dynamic) {
            (Root::Constant(words), None) => words[places].to_vec(),
            (Root::Registers(cells), None) => cells[places].iter().map(|&cell| self.builder.copy(cell)).collect(),
            (Root::Constant(cells) | Root::Registers(cells), Some(index)) => {
                let words = self.builder.registers(places.len());
                for (&to, first) in words.iter().zip(places) {
                    self.builder.push(Op::Pick { to, from: Cell { cells: Rc::clone(cells), first, index } });
                }
                words
            }
            (Root::Memory(_), _) => {
                let (start, mut words) = (self.address(pointer), Vec::new());
                for (offset, leaf) in self.types.leaves(ty) {
                    let to = self.builder.registers(leaf.components.into());
                    let from = Address { offset: start.offset.saturating_add(offset), ..start };
                    self.builder.push(Op::Load { to: to[0], from, leaf });
                    words.extend(to);
                }
                words
            }
        }
    }

    pub(super) fn store(&mut self, pointer: &Pointer, ty: &TypeInner, mut words: &[Register]) {
        if let Root::Registers(cells) = &pointer.root {
            for (&from, first) in words.iter().zip(pointer.offset as usize..) {
                self.builder.push(match pointer.dynamic {
                    None => Op::Assign { to: cells[first], from },
                    Some(index) => Op::Place { to: Cell { cells: Rc::clone(cells), first, index }, from },
                });
            }
            return;
        }
        let start = self.address(pointer);
        for (offset, leaf) in self.types.leaves(ty) {
            let part = words.split_off(..leaf.components.into()).expect("the value has the pointer's type");
            let to = Address { offset: start.offset.saturating_add(offset), ..start };
            self.builder.push(Op::Store { to, from: std::array::from_fn(|place| part[place % part.len()]), leaf });
        }
    }

    fn dynamic_offset(&mut self, pointer: &Pointer) -> Register {
        pointer.dynamic.unwrap_or_else(|| self.builder.constant(0u32))
    }
}
