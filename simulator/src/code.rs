//! The code of the register machine: scalar operations in one list, with every call inlined.
//!
//! Control flow is a GPU's. Lanes that a branch, `break`, `continue` or `return` takes elsewhere are parked in a slot,
//! and resumed where the paths meet again.

use std::rc::Rc;

use half::f16;
use naga::{Barrier, BuiltIn, CollectiveOperation};

use crate::fault::{Site, Sites};
use crate::lanes::{Lanewise, Register, Registers};

/// One kernel, lowered for one subgroup width and one set of parameters.
#[derive(Default)]
pub struct Code {
    pub ops: Vec<Op>,
    /// What register `-1 - i` holds.
    pub inputs: Vec<Input>,
    pub registers: usize,
    pub slots: usize,
    pub variables: Vec<Variable>,
    pub workgroup_size: [u32; 3],
    pub sites: Sites,
}

impl Code {
    pub fn inputs(&self) -> impl Iterator<Item = (Register, Input)> {
        (1..).map(|number| Register(-number)).zip(self.inputs.iter().copied())
    }
}

#[derive(Clone, Copy)]
pub enum Input {
    Word(u32),
    /// One component of a built-in value.
    Builtin(BuiltIn, usize),
}

/// A variable in workgroup or storage memory.
pub struct Variable {
    pub name: String,
    pub space: Space,
    /// The bytes of its smallest scalar or vector. Races are found at this grain, since WGSL lets a write to one
    /// component touch the whole vector.
    pub grain: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Workgroup { bytes: usize },
    Storage { binding: u32, is_writable: bool },
}

/// A byte address in each lane: `offset` plus the lane's word in `dynamic`.
#[derive(Clone, Copy)]
pub struct Address {
    pub variable: usize,
    pub offset: u32,
    pub dynamic: Register,
    pub site: Site,
}

/// A scalar or vector in memory, which takes one load or store.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub components: u8,
    /// 2 for an f16, and else 4.
    pub component_bytes: u8,
    pub is_atomic: bool,
}

impl Leaf {
    pub fn bytes(self) -> usize {
        self.start(self.components)
    }

    /// The byte offset of `component`.
    pub fn start(self, component: u8) -> usize {
        usize::from(component * self.component_bytes)
    }

    /// The component at the start of `bytes`, as a register holds it.
    pub fn read(self, bytes: &[u8]) -> u32 {
        match self.component_bytes {
            2 => f16::from_le_bytes([bytes[0], bytes[1]]).to_f32().to_bits(),
            _ => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    pub fn write(self, bytes: &mut [u8], word: u32) {
        match self.component_bytes {
            2 => bytes[..2].copy_from_slice(&f16::from_f32(f32::from_bits(word)).to_le_bytes()),
            _ => bytes[..4].copy_from_slice(&word.to_le_bytes()),
        }
    }
}

/// One of `cells` in each lane: number `first` plus the lane's word in `index`.
#[derive(Clone)]
pub struct Cell {
    pub cells: Rc<[Register]>,
    pub first: usize,
    pub index: Register,
}

impl Cell {
    pub fn in_lane(&self, registers: &Registers, lane: usize) -> Register {
        self.cells[self.first + registers[self.index][lane] as usize]
    }
}

/// A square cooperative matrix. Element `e`, in row-major order, is in lane `e % width` of register `e / width`.
pub struct Fragment {
    pub registers: Vec<Register>,
    pub side: usize,
    pub is_f16: bool,
}

impl Fragment {
    pub fn element(&self) -> Leaf {
        Leaf { components: 1, component_bytes: if self.is_f16 { 2 } else { 4 }, is_atomic: false }
    }
}

/// Where a [`Fragment`] lies in memory.
pub struct Tile {
    pub at: Address,
    /// The bytes from one stored row or column to the next.
    pub stride: Register,
    pub row_major: bool,
}

pub type Combine = fn(u32, u32) -> u32;

pub enum Op {
    Map {
        to: Register,
        from: [Register; 3],
        function: Lanewise,
    },
    /// A copy in the active lanes only.
    Assign {
        to: Register,
        from: Register,
    },
    /// A fault unless `index` is below `length`.
    CheckIndex {
        index: Register,
        length: u32,
        site: Site,
    },
    Pick {
        to: Register,
        from: Cell,
    },
    Place {
        to: Cell,
        from: Register,
    },

    /// Fills `leaf.components` registers from `to` on.
    Load {
        to: Register,
        from: Address,
        leaf: Leaf,
    },
    Store {
        to: Address,
        from: [Register; 4],
        leaf: Leaf,
    },
    /// Sets `to` to the word that was at the address.
    Atomic {
        to: Register,
        at: Address,
        operand: Register,
        combine: Combine,
    },
    Length {
        to: Register,
        variable: usize,
    },

    Collective {
        to: Register,
        from: Register,
        kind: CollectiveOperation,
        combine: Combine,
        identity: u32,
    },
    Shuffle {
        to: Register,
        from: Register,
        lane: Register,
    },
    LoadFragment(Box<(Fragment, Tile)>),
    StoreFragment(Box<(Fragment, Tile)>),
    /// The first is set to the second times the third, plus the fourth.
    MultiplyFragments(Box<[Fragment; 4]>, Site),
    Barrier(Barrier, Site),

    /// Moves the active lanes in which `when` holds to `slot`.
    Park {
        slot: usize,
        when: Register,
    },
    /// Makes the lanes of `slot` in which `when` holds active again.
    Resume {
        slot: usize,
        when: Register,
    },
    /// Exchanges the active lanes with those of `slot`.
    Swap {
        slot: usize,
    },
    SkipIfIdle {
        to: usize,
    },
    RepeatUnlessIdle {
        from: usize,
        site: Site,
    },
}

impl Op {
    /// Whether it only steers lanes, and computes nothing in them.
    pub fn is_control_flow(&self) -> bool {
        use Op::{Park, RepeatUnlessIdle, Resume, SkipIfIdle, Swap};
        matches!(self, Park { .. } | Resume { .. } | Swap { .. } | SkipIfIdle { .. } | RepeatUnlessIdle { .. })
    }
}
