//! A product as the planner sees it, and the rewrites that leave its meaning alone.

use super::Precision;
use crate::plan::{Operand, merge_axes};
use crate::tensor::Layout;
use crate::{Activation, DType};

/// Up to this many rows, a product is bound by reading `b`.
pub const FEW_ROWS: usize = 16;

/// An RMS norm of the rows of `a`.
#[derive(Clone, Debug)]
pub struct Norm {
    /// Its one axis is the depth.
    pub weight: Operand,
    pub epsilon: f32,
}

/// `out = activation(alpha * a @ b + bias) * (a @ c) + residual`. Every operand has the same batch axes and then two
/// more.
#[derive(Clone, Debug)]
pub struct Product {
    pub a: Operand,
    pub b: Operand,
    pub c: Option<Operand>,
    pub norm: Option<Norm>,
    pub bias: Option<Operand>,
    pub residual: Option<Operand>,
    pub out: Operand,
    pub alpha: f32,
    pub activation: Option<Activation>,
    pub precision: Precision,
}

impl Product {
    /// Whether it has a norm or a gate.
    pub fn is_layer(&self) -> bool {
        self.norm.is_some() || self.c.is_some()
    }

    /// The axis of `out`'s rows, `a`'s rows and `b`'s depth. The next is `out`'s columns, `a`'s depth and `b`'s columns.
    pub fn row_axis(&self) -> usize {
        self.out.rank() - 2
    }

    pub fn batches(&self) -> usize {
        self.out.shape[..self.row_axis()].iter().product()
    }

    pub fn rows(&self) -> usize {
        self.out.shape[self.row_axis()]
    }

    pub fn columns(&self) -> usize {
        self.out.shape[self.row_axis() + 1]
    }

    pub fn depth(&self) -> usize {
        self.b.shape[self.row_axis()]
    }

    pub fn flops(&self) -> f64 {
        let products = if self.c.is_some() { 2.0 } else { 1.0 };
        2.0 * products * self.out.len() as f64 * self.depth() as f64
    }

    /// Whether `a`'s rows are stored along the depth, as they are unless it was transposed.
    pub fn a_along_depth(&self) -> bool {
        let axis = self.row_axis();
        self.rows() == 1
            || self.depth() == 1
            || self.a.strides[axis] == 0
            || self.a.strides[axis + 1] <= self.a.strides[axis]
    }

    /// Whether `b`'s columns are stored along the depth, as those of a layer's weight are.
    pub fn b_along_depth(&self) -> bool {
        let (down, across) = (self.b.strides[self.row_axis()], self.b.strides[self.row_axis() + 1]);
        self.depth() > 1 && down != 0 && (self.columns() == 1 || across == 0 || down < across)
    }

    /// Whether `b` is a block format that can be decoded in whole chunks of 32 along the depth.
    pub fn b_in_chunks(&self) -> bool {
        let in_chunks = self.b.offset.is_multiple_of(32) && self.depth().is_multiple_of(32);
        self.b.dtype.is_block() && self.b.strides[self.row_axis()] == 1 && in_chunks
    }

    /// False for blocks that do not run along the depth. Those are decoded value by value, which only staging makes
    /// bearable.
    pub fn b_decodes_cheaply(&self) -> bool {
        !self.b.dtype.is_block() || self.b_in_chunks()
    }

    /// Whether `a`, `b` and `c` all have quads along the axes that a kernel reads them by. One flag for them all keeps
    /// the number of pipelines down.
    pub fn has_quads(&self, a_along_depth: bool, b_along_depth: bool) -> bool {
        let axis = self.row_axis();
        let mut weights = std::iter::once(&self.b).chain(&self.c);
        self.a.has_quads_along(axis + usize::from(a_along_depth))
            && weights.all(|weight| weight.has_quads_along(axis + usize::from(!b_along_depth)))
    }

    /// Like [`has_quads`](Self::has_quads), for a kernel that ignores what a last quad has past the end.
    pub fn starts_on_quads(&self, a_along_depth: bool, b_along_depth: bool) -> bool {
        let axis = self.row_axis();
        self.a.starts_on_quads_along(axis + usize::from(a_along_depth))
            && self.b.starts_on_quads_along(axis + usize::from(!b_along_depth))
    }

    /// Whether the operands may be multiplied as f16: the caller allowed it, or neither is more precise.
    pub fn may_use_f16(&self) -> bool {
        let is_narrow = |dtype| !matches!(dtype, DType::F32 | DType::BF16);
        self.precision == Precision::Mixed || (is_narrow(self.a.dtype) && is_narrow(self.b.dtype))
    }

    /// The product with as few batch axes as will do, and with the short side of a thin one as its rows.
    pub fn simplified(mut self) -> Self {
        self.merge_batch_axes();
        if self.columns() <= FEW_ROWS && self.rows() > FEW_ROWS && !self.b.dtype.is_block() {
            let axis = self.row_axis();
            self.layouts().for_each(|layout| *layout = layout.transpose(axis, axis + 1));
            std::mem::swap(&mut self.a, &mut self.b);
        }
        self
    }

    /// Merges batch axes with each other, and into the rows where every batch has the same `b`.
    fn merge_batch_axes(&mut self) {
        let axis = self.row_axis();
        if axis == 0 {
            return;
        }
        // For merging, `b` has the same elements in every row, and its depth is set aside like the last axes.
        let rows = self.rows();
        let depth =
            (std::mem::replace(&mut self.b.layout.shape[axis], rows), std::mem::take(&mut self.b.layout.strides[axis]));
        let mut outer: Vec<_> = self.layouts().map(|layout| layout.squeeze(axis + 1)).collect();
        merge_axes(&mut outer);
        // If the rows were 1, the last axis left may be a batch axis along which `b` changes.
        let needs_rows = outer[1].strides.last() != Some(&0);
        for (layout, mut merged) in self.layouts().zip(outer) {
            if needs_rows {
                merged = merged.unsqueeze(merged.rank());
            }
            merged.shape.push(layout.shape[axis + 1]);
            merged.strides.push(layout.strides[axis + 1]);
            *layout = merged;
        }
        let axis = self.row_axis();
        (self.b.layout.shape[axis], self.b.layout.strides[axis]) = depth;
    }

    /// The product for a range along one of `out`'s axes.
    pub fn narrow(&self, axis: usize, start: usize, len: usize) -> Self {
        let mut part = self.clone();
        // `a` has no columns, and `b` no rows.
        let untouched = [self.row_axis() + 1, self.row_axis()];
        for (index, layout) in part.layouts().enumerate() {
            if untouched.get(index) != Some(&axis) {
                *layout = layout.narrow(axis, start, len);
            }
        }
        part
    }

    /// A product of two matrices as a batch of products with `width` columns each, which must divide its columns.
    /// Column `c` of each batch follows column `c` of the batch before it in memory.
    pub fn in_strips(mut self, width: usize) -> Self {
        let length = self.columns() / width;
        for (index, layout) in self.layouts().enumerate() {
            *layout = layout.unsqueeze(0);
            layout.shape[0] = length;
            if index > 0 {
                layout.strides[0] = layout.strides[2];
                (layout.shape[2], layout.strides[2]) = (width, length * layout.strides[2]);
            }
        }
        self
    }

    /// The bare product of a range of the depth, written to `out`.
    pub fn partial(&self, start: usize, len: usize, out: Operand) -> Self {
        let axis = self.row_axis();
        let (a, b) = (self.a.narrow(axis + 1, start, len), self.b.narrow(axis, start, len));
        let (a, b) = (self.a.view(a), self.b.view(b));
        let precision = self.precision;
        Self { a, b, c: None, norm: None, bias: None, residual: None, out, alpha: 1.0, activation: None, precision }
    }

    /// `out` and the operands that have its shape.
    pub fn result_shaped(&self) -> impl Iterator<Item = &Operand> {
        std::iter::once(&self.out).chain(&self.bias).chain(&self.residual)
    }

    /// Every matrix's layout, `a`'s and `b`'s first.
    pub fn layouts(&mut self) -> impl Iterator<Item = &mut Layout> {
        let optional = [&mut self.c, &mut self.bias, &mut self.residual].into_iter().flatten();
        [&mut self.a, &mut self.b, &mut self.out].into_iter().chain(optional).map(|operand| &mut operand.layout)
    }
}
