//! How shaders/matmul/stream.wgsl cuts a column of weights: into stretches, and those into one invocation's runs.

use super::product::Product;
use crate::DType;
use crate::plan::SOFTWARE_LANES;

const WORD_BYTES: u64 = 8;

/// The shader is unrolled over a stretch of the depth, and the time to compile it grows faster than its length.
const MAX_STRETCH: usize = 1024;

/// Floats of two bytes or less are bound by memory, and are worth twice that: a whole page is prefetched best.
const MAX_NARROW_STRETCH: usize = 2048;

/// With more, a workgroup's loops would pass [`Capabilities::MAX_ITERATIONS`](crate::runtime::Capabilities).
const MAX_STRETCHES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub values: usize,
    /// Of 64 bits.
    pub words: usize,
}

impl Run {
    /// The fewest blocks that are whole words and whole quads.
    pub fn of(dtype: DType) -> Self {
        let mut values = dtype.block_values().max(4);
        while !dtype.bytes_for(values).is_multiple_of(WORD_BYTES) {
            values *= 2;
        }
        Self { values, words: (dtype.bytes_for(values) / WORD_BYTES) as usize }
    }

    /// The longest stretch that cuts the product's depth evenly, if there is one that is worth streaming.
    pub fn stretch(self, product: &Product) -> Option<usize> {
        let longest = if product.b.dtype.block_bytes() <= 2 { MAX_NARROW_STRETCH } else { MAX_STRETCH };
        let (runs, most) = (product.depth() / self.values, SOFTWARE_LANES.max(longest / self.values));
        let each = (1..=most).rfind(|&each| runs.is_multiple_of(each))?;
        let is_long = each == runs || (2 * each > most && runs / each <= MAX_STRETCHES);
        (is_long && self.divides(product)).then_some(each * self.values)
    }

    /// Whether every column of the product's weights is whole runs.
    fn divides(self, product: &Product) -> bool {
        let is_whole = |values: usize| values.is_multiple_of(self.values);
        let is_in_step = |(axis, (size, stride))| match axis == product.row_axis() {
            true => stride == 1 && is_whole(size),
            false => size == 1 || is_whole(stride),
        };
        let mut weights = std::iter::once(&product.b).chain(&product.c);
        weights.all(|weight| is_whole(weight.offset) && weight.axes().enumerate().all(is_in_step))
    }
}
