//! A language model's layers on random weights, for timing and tuning a model without its files.

mod decoder;
mod trials;

pub use decoder::Decoder;

use crate::DType;

/// The sizes and formats of a decoder-only transformer.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub hidden: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub feed_forward: usize,
    /// Whether the feed-forward layer has three matrices rather than two.
    pub gated: bool,
    pub vocabulary: usize,
    /// Each layer's formats, in the order of [`Self::matrices`].
    pub layers: Vec<[DType; 6]>,
    /// The format of the output projection.
    pub head: DType,
}

impl Shape {
    /// The outputs and inputs of a layer's query, key, value, output, up and down matrices. A gate is like `up`.
    pub fn matrices(&self) -> [[usize; 2]; 6] {
        let &Self { hidden, feed_forward, .. } = self;
        let (queries, keys) = (self.heads * self.head_size, self.kv_heads * self.head_size);
        [
            [queries, hidden],
            [keys, hidden],
            [keys, hidden],
            [hidden, queries],
            [feed_forward, hidden],
            [hidden, feed_forward],
        ]
    }

    /// The parameters and the bytes of the matrices that a token passes through.
    pub fn size(&self) -> (u64, u64) {
        let copies = [1, 1, 1, 1, 1 + usize::from(self.gated), 1];
        let counts: Vec<_> = self.matrices().iter().zip(copies).map(|(it, copies)| it[0] * it[1] * copies).collect();
        let layers = self.layers.iter().flat_map(|dtypes| counts.iter().copied().zip(*dtypes));
        let all = layers.chain([(self.vocabulary * self.hidden, self.head)]);
        all.fold((0, 0), |(parameters, bytes), (count, dtype)| {
            (parameters + count as u64, bytes + dtype.bytes_for(count))
        })
    }
}
