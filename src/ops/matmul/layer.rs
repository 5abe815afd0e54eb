//! Planning a product with a norm before it or a gate after it.

use super::choice;
use super::plan::{self, in_pieces, part_depth};
use super::product::Product;
use crate::ops::elementwise;
use crate::ops::normalize::Normalization;
use crate::plan::{Operand, Planner};
use crate::runtime::{Binary, Expr, Ternary, Type};
use crate::{DType, Result};

/// A step of decoding is one row, and is bound by its number of dispatches, so it gets one kernel for it all.
pub fn plan(planner: &mut Planner<'_>, product: Product) -> Result<()> {
    if let Some(row) = single_row(&product, planner) {
        let kernel = &choice::choose(planner, &row);
        if kernel.takes_layers && part_depth(kernel, &row, planner.capabilities) >= row.depth() {
            return in_pieces(planner, kernel, &row);
        }
    }
    planner.scoped(|planner| apart(planner, product))
}

/// The product without its batch axes, if it is one row and its two weights are stored alike.
fn single_row(product: &Product, planner: &Planner<'_>) -> Option<Product> {
    let matrix = [product.row_axis(), product.row_axis() + 1];
    let mut row = product.clone();
    row.layouts().for_each(|layout| *layout = layout.select(&matrix));
    let is_alike = |c: &Operand| c.strides == row.b.strides && c.offset % 32 == row.b.offset % 32;
    let fits = row.norm.as_ref().is_none_or(|norm| norm.weight.fits(planner.capabilities));
    (product.out.len() == product.columns() && product.depth() > 0 && row.c.iter().all(is_alike) && fits).then_some(row)
}

/// Plans the norm, each product and the gate as steps of their own, with f32 between them.
fn apart(planner: &mut Planner<'_>, mut product: Product) -> Result<()> {
    if let Some(norm) = product.norm.take().filter(|_| !product.a.is_empty()) {
        let (last, shape) = (product.a.rank() - 1, product.a.shape.clone());
        let mut rows = product.a.view(product.a.distinct());
        rows.layout.shape[last] = shape[last];
        let normalized = planner.scratch(&rows.shape, DType::F32);
        let operands = [normalized.clone(), rows.clone(), norm.weight.broadcast(&rows.shape)];
        Normalization::rms(shape[last], norm.epsilon).plan(planner, &operands, last)?;
        product.a = normalized.broadcast(&shape);
    }
    let Some(c) = product.c.take() else { return plan::plan(planner, product) };

    let [gate, values] = [(); 2].map(|()| planner.scratch(&product.out.shape, DType::F32));
    let bare = product.partial(0, product.depth(), values.clone());
    plan::plan(planner, Product { b: c, ..bare })?;
    let (out, residual) = (std::mem::replace(&mut product.out, gate.clone()), product.residual.take());
    plan::plan(planner, product)?;
    let [a, b, c] = [0, 1, 2].map(|number| Expr::input(number, Type::F32));
    let expr = if residual.is_some() { a.ternary(Ternary::MulAdd, b, c) } else { a.binary(Binary::Mul, b) };
    let inputs: Vec<_> = [gate, values].into_iter().chain(residual).collect();
    elementwise::plan(planner, &expr.into(), &inputs, &out)
}
