//! Copying operands of odd sizes to rows that start on quads, for a kernel that then loads whole quads.

use super::product::Product;
use crate::Result;
use crate::ops::copy;
use crate::plan::{Operand, Planner};

/// The fewest rows and columns for which operands are aligned, and the most elements that are copied.
const ALIGN_FROM: usize = 256;
const MAX_ALIGNED: usize = 16 << 20;

/// Whether a processor gains more from loading whole quads than copying the operands costs it.
pub fn repays_aligning(product: &Product) -> bool {
    let is_read_often = product.rows().min(product.columns()) >= ALIGN_FROM;
    let is_small = [&product.a, &product.b].iter().all(|matrix| matrix.len() <= MAX_ALIGNED && matrix.dtype.is_float());
    let is_aligned = product.starts_on_quads(product.a_along_depth(), product.b_along_depth());
    product.row_axis() == 0 && product.depth() >= 16 && is_read_often && is_small && !is_aligned
}

/// `matrix`, or else a copy of it whose rows or columns start on quads.
pub fn aligned(planner: &mut Planner<'_>, matrix: &Operand) -> Result<Operand> {
    if (0..2).any(|axis| matrix.starts_on_quads_along(axis)) {
        return Ok(matrix.clone());
    }
    let padded = planner.scratch(&[matrix.shape[0], matrix.shape[1].next_multiple_of(4)], matrix.dtype);
    let aligned = padded.view(padded.narrow(1, 0, matrix.shape[1]));
    copy::plan(planner, matrix, &aligned)?;
    Ok(aligned)
}
