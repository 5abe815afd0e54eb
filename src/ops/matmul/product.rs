//! A product as the planner sees it, and the rewrites that leave its meaning alone.

use super::Precision;
use super::patches::Patches;
use super::routing::Routing;
use crate::plan::{Operand, merge_axes};
use crate::runtime::{Formula, Type};
use crate::tensor::Layout;

/// Up to this many rows, a product is bound by reading `b`.
pub const FEW_ROWS: usize = 16;

/// An RMS norm of the rows of `a`.
#[derive(Clone, Debug)]
pub struct Norm {
    /// Its one axis is the depth.
    pub weight: Operand,
    pub epsilon: f32,
}

/// A weight whose columns follow those of `b`, or of the neighbour before it, in the result.
#[derive(Clone, Debug)]
pub struct Neighbour {
    pub weight: Operand,
    pub first_column: usize,
}

/// `out = epilogue(alpha * a @ b + bias) * (a @ c) + residual`, where an `out` that is updated is its own residual. Every
/// operand has the same batch axes and then two more.
#[derive(Clone, Debug)]
pub struct Product {
    pub a: Operand,
    pub b: Operand,
    pub c: Option<Operand>,
    pub norm: Option<Norm>,
    pub routing: Option<Routing>,
    pub patches: Option<Patches>,
    /// Only a product that is about to be launched has any.
    pub neighbours: Vec<Neighbour>,
    /// For an `a` of bytes, the buffer with the scales of its chunks.
    pub chunk_scales: Option<Operand>,
    /// What undoes the scaling of each row of `a`. Like the rest, it has the shape of `out`.
    pub row_scales: Option<Operand>,
    /// `a @ c`, once that has been worked out.
    pub gate: Option<Operand>,
    pub bias: Option<Operand>,
    pub residual: Option<Operand>,
    pub out: Operand,
    pub alpha: f32,
    pub epilogue: Formula,
    pub precision: Precision,
}

impl Product {
    /// `out = a @ b`.
    pub fn bare(a: Operand, b: Operand, out: Operand, precision: Precision) -> Self {
        Self {
            a,
            b,
            out,
            precision,
            c: None,
            norm: None,
            routing: None,
            patches: None,
            neighbours: Vec::new(),
            chunk_scales: None,
            row_scales: None,
            gate: None,
            bias: None,
            residual: None,
            alpha: 1.0,
            epilogue: Formula::identity(Type::F32),
        }
    }

    pub fn weights(&self) -> impl Iterator<Item = &Operand> {
        std::iter::once(&self.b).chain(&self.c).chain(self.neighbours.iter().map(|neighbour| &neighbour.weight))
    }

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
        self.b.shape[self.row_axis()] * self.taps()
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
        self.patches.is_none() && self.depth() > 1 && down != 0 && (self.columns() == 1 || across == 0 || down < across)
    }

    /// Whether `b` is a block format that can be decoded in whole blocks along the depth.
    pub fn b_in_chunks(&self) -> bool {
        let is_whole = |values: usize| values.is_multiple_of(self.b.dtype.block_values());
        self.b.dtype.is_block()
            && self.b.strides[self.row_axis()] == 1
            && is_whole(self.b.offset)
            && is_whole(self.depth())
    }

    /// Whether a core can take `b` a quad at a time, as it can any but blocks that run along the depth.
    pub fn b_suits_quads(&self) -> bool {
        !self.b.dtype.is_block() || !self.b_along_depth()
    }

    /// False for blocks that are not whole along the depth, which a core that walks each column would decode value by value.
    pub fn b_decodes_cheaply(&self) -> bool {
        !self.b.dtype.is_block() || self.b_in_chunks()
    }

    /// Whether `a` and the weights all have quads along the axes that a kernel reads them by. One flag for them all keeps
    /// the number of pipelines down.
    pub fn has_quads(&self, a_along_depth: bool, b_along_depth: bool) -> bool {
        let axis = self.row_axis();
        let b_axis = axis + usize::from(!b_along_depth);
        self.a.has_quads_along(axis + usize::from(a_along_depth))
            && (self.patches.is_some() || self.weights().all(|weight| weight.has_quads_along(b_axis)))
    }

    /// Like [`has_quads`](Self::has_quads), for a kernel that ignores what a last quad has past the end.
    pub fn starts_on_quads(&self, a_along_depth: bool, b_along_depth: bool) -> bool {
        let axis = self.row_axis();
        self.a.starts_on_quads_along(axis + usize::from(a_along_depth))
            && (self.patches.is_some() || self.b.starts_on_quads_along(axis + usize::from(!b_along_depth)))
    }

    /// Whether the operands may be multiplied as f16: the caller allowed it, or neither is more precise.
    pub fn may_use_f16(&self) -> bool {
        self.precision != Precision::Full || (self.a_fits_f16() && self.b.dtype.fits_f16())
    }

    /// Whether every value that is multiplied on the left is one of f16's.
    pub fn a_fits_f16(&self) -> bool {
        self.a.dtype.fits_f16() && self.norm.is_none()
    }

    /// Whether it is better done with `a` and `b` changing places.
    pub fn is_thin(&self) -> bool {
        let is_plain = !self.b.dtype.is_block() && self.routing.is_none() && self.patches.is_none();
        self.columns() <= FEW_ROWS && self.rows() > FEW_ROWS && is_plain
    }

    /// The product with as few batch axes as will do, and with the short side of a thin one as its rows. A layer's sides
    /// stay, and its `c` must be stored as `b` is.
    pub fn simplified(mut self) -> Self {
        self.merge_batch_axes();
        if let Some(c) = &mut self.c {
            c.layout = Layout { offset: c.offset, ..self.b.layout.clone() };
        }
        if self.is_thin() && !self.is_layer() {
            let axis = self.row_axis();
            self.layouts().for_each(|layout| *layout = layout.transpose(axis, axis + 1));
            std::mem::swap(&mut self.a, &mut self.b);
            // The new `b` is the activations, which no kernel scales to fit.
            if self.precision == Precision::Fast {
                self.precision = Precision::Full;
            }
        }
        self
    }

    /// Merges batch axes with each other, and into the rows where every batch has the same `b`.
    fn merge_batch_axes(&mut self) {
        let axis = self.row_axis();
        if axis == 0 || self.routing.is_some() || self.patches.is_some() {
            return;
        }
        let c = self.c.take();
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
        self.c = c;
    }

    /// The product for a range along one of `out`'s axes.
    pub fn narrow(&self, axis: usize, start: usize, len: usize) -> Self {
        let mut part = self.clone();
        // `a` has no columns, and the weights no rows.
        let left = (axis != self.row_axis() + 1).then_some(&mut part.a);
        let counts_experts = axis == 0 && self.routing.is_some();
        let patches = part.patches.as_mut().filter(|_| axis == self.row_axis() + 1);
        let stays = axis == self.row_axis() || patches.is_some();
        patches.into_iter().for_each(|patches| patches.first_column += start);
        let right = std::iter::once(&mut part.b).chain(&mut part.c).filter(|_| !stays);
        let stacked = right.chain(&mut part.bias).filter(|_| !counts_experts);
        let results = [&mut part.row_scales, &mut part.gate, &mut part.residual].into_iter().flatten();
        let ids = part.routing.as_mut().map(|routing| &mut routing.ids);
        for operand in left.into_iter().chain(stacked).chain(results).chain(ids).chain([&mut part.out]) {
            operand.layout = operand.narrow(axis, start, len);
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
        let (a, b) = (self.a.narrow(axis + 1, start, len), self.b.narrow(axis, start / self.taps(), len / self.taps()));
        Self {
            chunk_scales: self.chunk_scales.clone(),
            routing: self.routing.clone(),
            patches: self.patches,
            ..Self::bare(self.a.view(a), self.b.view(b), out, self.precision)
        }
    }

    /// `out` and the operands that have its shape.
    pub fn result_shaped(&self) -> impl Iterator<Item = &Operand> {
        let bias = self.bias.as_ref().filter(|_| self.routing.is_none());
        let ids = self.routing.as_ref().map(|routing| &routing.ids);
        [&self.row_scales, &self.gate, &self.residual].into_iter().flatten().chain(bias).chain(ids).chain([&self.out])
    }

    /// Every matrix's layout, `a`'s and `b`'s first.
    pub fn layouts(&mut self) -> impl Iterator<Item = &mut Layout> {
        let optional = [&mut self.c, &mut self.row_scales, &mut self.gate, &mut self.bias, &mut self.residual];
        let required = [&mut self.a, &mut self.b, &mut self.out];
        required.into_iter().chain(optional.into_iter().flatten()).map(|operand| &mut operand.layout)
    }
}
