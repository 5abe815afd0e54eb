//! What an attention kernel is fitted to, and what it then says about itself.

use crate::DType;
use crate::plan::Variant;
use crate::runtime::{Capabilities, Constant};

/// Up to this many rows on a KV head, a call is taken for a step of decoding, whose keys grow from call to call. So
/// that it needs no new pipeline as they do, neither its variant nor its kernels depend on their number.
pub const DECODING_ROWS: usize = 64;

/// Up to this many rows, a tile would be mostly empty, and a kernel for decoding is the default.
pub const FEW_ROWS: usize = 8;

pub const QUAD_BYTES: usize = 16;

/// The workgroup memory of shaders/attention/skipping.wgsl, and the most iterations of its loop.
pub const SKIPPING_BYTES: usize = 16;
pub const SKIPPING_ITERATIONS: usize = 9;

/// What the choice of a kernel depends on.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Over all batches.
    pub kv_heads: usize,
    /// The queries of all the heads that share one KV head.
    pub rows: usize,
    pub keys: usize,
    pub head: usize,
    pub value: usize,
    /// Those of q, k and v.
    pub dtypes: [DType; 3],
    /// Whether they may be multiplied as f16: the caller allowed it, or they are f16.
    pub may_use_f16: bool,
    /// Whether q, k and v all have quads along their columns.
    pub aligned: bool,
    pub causal: bool,
}

/// A kernel's variants. Each gives `None` if it cannot run such sizes there.
pub type Variants = &'static [Variant<fn(&Sizes, &Capabilities) -> Option<Fitted>>];

/// All that planning needs to know of a kernel.
#[derive(Debug)]
pub struct Fitted {
    pub shader: &'static str,
    pub workgroup: usize,
    /// The rows that a workgroup owns.
    pub rows: usize,
    /// The keys that it takes in one step.
    pub keys: usize,
    /// The quads of each head size that it walks, padding included.
    pub head_quads: usize,
    pub value_quads: usize,
    /// The constants that only this shader has.
    pub constants: Vec<(&'static str, Constant)>,
    /// The most loop iterations of an invocation in one step.
    pub iterations: usize,
    pub workgroup_bytes: usize,
    pub uses_matrix_units: bool,
}

impl Fitted {
    /// The most keys that one workgroup may walk.
    pub fn max_keys(&self) -> usize {
        /// More than any kernel's loops before and after the keys.
        const OTHER_ITERATIONS: usize = 2000;
        (Capabilities::MAX_ITERATIONS - OTHER_ITERATIONS) / self.iterations * self.keys
    }
}

/// The quads that hold `columns`, rounded up to a multiple of `multiple`.
pub fn quads(columns: usize, multiple: usize) -> usize {
    columns.div_ceil(4).next_multiple_of(multiple)
}
