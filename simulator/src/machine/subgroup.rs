//! One subgroup, whose lanes run the code in lockstep.

use naga::{Barrier, BuiltIn, CollectiveOperation};

use super::memory::{Kind, Memory};
use super::shadow::Party;
use crate::Options;
use crate::code::{Address, Code, Combine, Input, Leaf, Op};
use crate::fault::{FaultKind, Finding, Result, Site};
use crate::lanes::{Mask, Register, Registers, lanes_of};

/// Older lavapipe silently ends an invocation's loops after this many turns in all.
const MAX_TURNS: u32 = 65_535;

/// The widest subgroup.
const MAX_WIDTH: usize = Mask::BITS as usize;

/// Why a subgroup stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// With its place in the code.
    Barrier(usize),
    End,
}

pub struct Subgroup<'a> {
    code: &'a Code,
    pub number: u16,
    pub width: usize,
    pub aligns_fragments: bool,
    siblings: usize,
    /// Each lane's `local_invocation_index`. A last subgroup may have fewer lanes than its width.
    invocations: Vec<u32>,
    pub registers: Registers,
    pub active: Mask,
    slots: Vec<Mask>,
    next: usize,
    turns: u32,
}

impl<'a> Subgroup<'a> {
    pub fn of_a_workgroup(code: &'a Code, options: &Options) -> Vec<Self> {
        let (size, width) = (code.workgroup_size.iter().product::<u32>(), options.width);
        let siblings = (size as usize).div_ceil(width);
        let subgroup = |number: usize| {
            let (first, step) =
                if options.liberties.scatter_invocations { (number, siblings) } else { (number * width, 1) };
            let mut registers = Registers::new(width, code.inputs.len(), code.registers);
            for (register, input) in code.inputs() {
                if let Input::Word(word) = input {
                    registers[register].fill(word);
                }
            }
            let invocations = (first as u32..size).step_by(step).take(width).collect();
            let (number, slots) = (number as u16, vec![0; code.slots]);
            let aligns_fragments = options.aligns_fragments;
            Self {
                code,
                number,
                width,
                aligns_fragments,
                siblings,
                invocations,
                registers,
                active: 0,
                slots,
                next: 0,
                turns: 0,
            }
        };
        (0..siblings).map(subgroup).collect()
    }

    /// Goes back to the start of the code, as a part of the workgroup at `group` in `grid`.
    pub fn start(&mut self, group: [u32; 3], grid: [u32; 3]) {
        (self.active, self.next, self.turns) = (self.present(), 0, 0);
        let size = self.code.workgroup_size;
        for (register, input) in self.code.inputs() {
            let Input::Builtin(builtin, axis) = input else { continue };
            for (lane, &index) in self.invocations.iter().enumerate() {
                let local = index / size[..axis].iter().product::<u32>() % size[axis];
                self.registers[register][lane] = match builtin {
                    BuiltIn::LocalInvocationIndex => index,
                    BuiltIn::LocalInvocationId => local,
                    BuiltIn::GlobalInvocationId => group[axis] * size[axis] + local,
                    BuiltIn::WorkGroupId => group[axis],
                    BuiltIn::NumWorkGroups => grid[axis],
                    BuiltIn::SubgroupInvocationId => lane as u32,
                    BuiltIn::SubgroupSize => self.width as u32,
                    BuiltIn::SubgroupId => self.number.into(),
                    BuiltIn::NumSubgroups => self.siblings as u32,
                    _ => unreachable!("validation allows a compute shader no {builtin:?}"),
                };
            }
        }
    }

    /// Runs up to the next barrier of the workgroup, or to the end.
    pub fn run(&mut self, memory: &mut Memory) -> Result<Stop> {
        while let Some(op) = self.code.ops.get(self.next) {
            self.next += 1;
            if let Some(tally) = &mut memory.tally
                && !op.is_control_flow()
            {
                tally.issue(self.active);
            }
            match *op {
                Op::Map { to, from, function } => function(&mut self.registers, to, from),
                Op::Barrier(barrier, site) => {
                    if self.active != self.present() {
                        return Err(self.divergence(site, "barrier"));
                    }
                    if barrier.intersects(Barrier::WORK_GROUP | Barrier::STORAGE) {
                        return Ok(Stop::Barrier(self.next - 1));
                    }
                    memory.clock.pass_in_subgroup(self.number);
                }
                _ => self.execute(op, memory)?,
            }
        }
        Ok(Stop::End)
    }

    fn execute(&mut self, op: &Op, memory: &mut Memory) -> Result {
        let (lanes, is_whole) = (lanes_of(self.active), self.active == self.present());
        let registers = &mut self.registers;
        match *op {
            Op::Map { .. } | Op::Barrier(..) => unreachable!("`run` takes these"),
            Op::Assign { to, from } if is_whole => registers.map(to, [from; 3], |[word, ..]| word),
            Op::Assign { to, from } => lanes.for_each(|lane| registers[to][lane] = registers[from][lane]),
            Op::CheckIndex { index, length, site } => {
                let indices = &registers[index];
                if let Some(index) = lanes.map(|lane| indices[lane]).find(|&index| index >= length) {
                    return Err(Finding::at(
                        site,
                        FaultKind::OutOfBounds,
                        format!("index {index} of {length} elements"),
                    ));
                }
            }
            Op::Pick { to, ref from } => {
                lanes.for_each(|lane| registers[to][lane] = registers[from.in_lane(registers, lane)][lane]);
            }
            Op::Place { ref to, from } => lanes.for_each(|lane| {
                let cell = to.in_lane(registers, lane);
                registers[cell][lane] = registers[from][lane];
            }),

            Op::Load { to, from, leaf } => {
                let addresses = self.touch(memory, from, leaf, Kind::Read)?;
                let bytes = memory.bytes(from.variable);
                for component in 0..leaf.components {
                    let (words, start) =
                        (&mut self.registers[Register(to.0 + i32::from(component))], leaf.start(component));
                    lanes.clone().for_each(|lane| words[lane] = leaf.read(&bytes[addresses[lane] + start..]));
                }
            }
            Op::Store { to, from, leaf } => {
                let addresses = self.touch(memory, to, leaf, Kind::Write)?;
                let bytes = memory.bytes_mut(to.variable);
                for (component, register) in (0..leaf.components).zip(from) {
                    let (words, start) = (&self.registers[register], leaf.start(component));
                    lanes.clone().for_each(|lane| leaf.write(&mut bytes[addresses[lane] + start..], words[lane]));
                }
            }
            Op::Atomic { to, at, operand, combine } => {
                let leaf = Leaf { components: 1, component_bytes: 4, is_atomic: true };
                let addresses = self.touch(memory, at, leaf, Kind::Read)?;
                for lane in lanes {
                    let word = &mut memory.bytes_mut(at.variable)[addresses[lane]..];
                    self.registers[to][lane] = leaf.read(word);
                    leaf.write(word, combine(leaf.read(word), self.registers[operand][lane]));
                }
            }
            Op::Length { to, variable } => registers[to].fill(memory.bytes(variable).len() as u32),

            Op::Collective { to, from, kind, combine, identity } => self.combine(to, from, kind, combine, identity),
            Op::Shuffle { to, from, lane: source } => {
                for lane in lanes {
                    let source = registers[source][lane];
                    let is_active = self.active.checked_shr(source).is_some_and(|bits| bits & 1 == 1);
                    // WGSL leaves the value open, and NaN bits are the likeliest to show.
                    registers[to][lane] = if is_active { registers[from][source as usize] } else { u32::MAX };
                }
            }
            Op::LoadFragment(ref operands) => self.load_fragment(memory, &operands.0, &operands.1)?,
            Op::StoreFragment(ref operands) => self.store_fragment(memory, &operands.0, &operands.1)?,
            Op::MultiplyFragments(ref fragments, site) => self.multiply_fragments(fragments, site)?,

            Op::Park { slot, when } => {
                let parked = self.active & registers.mask(when);
                self.slots[slot] |= parked;
                self.active &= !parked;
            }
            Op::Resume { slot, when } => {
                let resumed = self.slots[slot] & registers.mask(when);
                self.slots[slot] &= !resumed;
                self.active |= resumed;
            }
            Op::Swap { slot } => std::mem::swap(&mut self.active, &mut self.slots[slot]),
            Op::SkipIfIdle { to } if self.active == 0 => self.next = to,
            Op::RepeatUnlessIdle { from, site } if self.active != 0 => {
                (self.next, self.turns) = (from, self.turns + 1);
                if self.turns > MAX_TURNS {
                    return Err(Finding::at(site, FaultKind::Endless, format!("over {MAX_TURNS} turns of loops")));
                }
            }
            Op::SkipIfIdle { .. } | Op::RepeatUnlessIdle { .. } => {}
        }
        Ok(())
    }

    /// Checks and counts an access by the active lanes, and returns each lane's byte address.
    fn touch(&self, memory: &mut Memory, at: Address, leaf: Leaf, kind: Kind) -> Result<[usize; MAX_WIDTH]> {
        let mut addresses = [0; MAX_WIDTH];
        for (address, &dynamic) in addresses.iter_mut().zip(&self.registers[at.dynamic]) {
            *address = at.offset as usize + dynamic as usize;
        }
        let party = |lane: usize| Party { subgroup: self.number, lane: lane as u16 };
        memory.access(at, leaf, kind, lanes_of(self.active).map(|lane| (party(lane), addresses[lane])))?;
        Ok(addresses)
    }

    fn combine(&mut self, to: Register, from: Register, kind: CollectiveOperation, combine: Combine, identity: u32) {
        let mut total = None;
        for lane in lanes_of(self.active) {
            let word = self.registers[from][lane];
            let before = total.replace(total.map_or(word, |total| combine(total, word)));
            let scanned = if kind == CollectiveOperation::ExclusiveScan { before } else { total };
            self.registers[to][lane] = scanned.unwrap_or(identity);
        }
        if kind == CollectiveOperation::Reduce {
            self.registers[to].fill(total.unwrap_or(identity));
        }
    }

    fn present(&self) -> Mask {
        Mask::MAX >> (MAX_WIDTH - self.invocations.len())
    }

    pub fn divergence(&self, site: Site, operation: &str) -> Finding {
        let (active, width) = (self.active.count_ones(), self.width);
        Finding::at(
            site,
            FaultKind::Divergent,
            format!("only {active} of a subgroup's {width} lanes reach this {operation}"),
        )
    }
}
