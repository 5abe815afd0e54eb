//! Registers, which hold a 32-bit word for each lane of a subgroup, and functions that act on all lanes at once.
//!
//! An f16 is held as the f32 of the same value, and a bool as 0 or 1.

/// The lanes that are computed together, so that the host's compiler can use vector instructions.
const CHUNK: usize = 16;

/// A register's number. Inputs, which are set before the code runs, count down from -1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Register(pub i32);

/// A set of lanes, one bit each.
pub type Mask = u128;

pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The registers of one subgroup.
pub struct Registers {
    chunks: Vec<[u32; CHUNK]>,
    chunks_each: usize,
    inputs: i32,
}

impl Registers {
    pub fn new(width: usize, inputs: usize, others: usize) -> Self {
        let chunks_each = width.div_ceil(CHUNK);
        Self { chunks: vec![[0; CHUNK]; (inputs + others) * chunks_each], chunks_each, inputs: inputs as i32 }
    }

    fn start(&self, register: Register) -> usize {
        (register.0 + self.inputs) as usize * self.chunks_each
    }

    /// Sets every lane of `to`, whether it is active or not.
    #[inline(always)]
    pub fn map(&mut self, to: Register, from: [Register; 3], function: impl Fn([u32; 3]) -> u32) {
        let (to, from) = (self.start(to), from.map(|register| self.start(register)));
        for chunk in 0..self.chunks_each {
            let [a, b, c] = from.map(|start| &self.chunks[start + chunk]);
            self.chunks[to + chunk] = std::array::from_fn(|lane| function([a[lane], b[lane], c[lane]]));
        }
    }

    /// The lanes in which `condition` holds.
    pub fn mask(&self, condition: Register) -> Mask {
        let bits = |chunk: &[u32; CHUNK]| chunk.iter().enumerate().fold(0, |bits, (lane, word)| bits | word << lane);
        let chunks = self.chunks[self.start(condition)..][..self.chunks_each].iter().rev();
        chunks.fold(0, |mask, chunk| mask << CHUNK | Mask::from(bits(&chunk.map(|word| word & 1))))
    }
}

impl std::ops::Index<Register> for Registers {
    type Output = [u32];

    fn index(&self, register: Register) -> &[u32] {
        self.chunks[self.start(register)..][..self.chunks_each].as_flattened()
    }
}

impl std::ops::IndexMut<Register> for Registers {
    fn index_mut(&mut self, register: Register) -> &mut [u32] {
        let start = self.start(register);
        self.chunks[start..][..self.chunks_each].as_flattened_mut()
    }
}

/// A type that a lane can hold.
pub trait Word {
    fn from_word(word: u32) -> Self;
    fn into_word(self) -> u32;
}

macro_rules! words {
    ($($type:ty: $from:expr, $into:expr;)*) => {$(
        impl Word for $type {
            fn from_word(word: u32) -> Self {
                $from(word)
            }

            fn into_word(self) -> u32 {
                $into(self)
            }
        }
    )*};
}

words! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    f32: f32::from_bits, f32::to_bits;
    bool: |word| word != 0, u32::from;
}

/// Sets a register to a function of up to three others.
pub type Lanewise = fn(&mut Registers, Register, [Register; 3]);

/// The [`Lanewise`] of a closure with typed arguments.
macro_rules! lanewise {
    (|$($name:ident: $type:ty),*| $body:expr) => {
        (|registers, to, from| {
            registers.map(to, from, |[$($name,)* ..]| {
                $(let $name = <$type as $crate::lanes::Word>::from_word($name);)*
                $crate::lanes::Word::into_word($body)
            })
        }) as $crate::lanes::Lanewise
    };
}
pub(crate) use lanewise;
