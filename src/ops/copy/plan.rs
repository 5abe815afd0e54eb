//! Planning a copy between any two views.

use super::transpose::Transpose;
use crate::ops::elementwise;
use crate::plan::{Operand, Planner};
use crate::runtime::{Formula, Unary};
use crate::{DType, Result};

/// Plans `out = source`, for operands of one shape and any dtypes.
pub fn plan(planner: &mut Planner<'_>, source: &Operand, out: &Operand) -> Result<()> {
    if out.dtype.is_block() && source.dtype != out.dtype {
        if super::quantize::can_bind_a_block(planner, source, out) {
            return super::quantize::plan(planner, source, out);
        }
        return planner.scoped(|planner| {
            let order = out.stored_order();
            let gathered = planner.scratch(&out.select(&order).shape, DType::F32);
            let gathered = gathered.view(gathered.unselect(&order));
            convert(planner, source, &gathered)?;
            super::quantize::plan(planner, &gathered, out)
        });
    }
    if source.dtype == out.dtype {
        return convert(planner, &source.raw(), &out.raw());
    }
    convert(planner, source, out)
}

/// Plans a copy in which each element is decoded and encoded by itself.
fn convert(planner: &mut Planner<'_>, source: &Operand, out: &Operand) -> Result<()> {
    let conversion = Formula::identity(source.scalar()).then(Unary::Convert(out.scalar()), &[0]);
    match Transpose::of(source, out) {
        Some(transpose) => transpose.plan(planner, &conversion),
        None => elementwise::plan(planner, &conversion, &[source.read_by_element()], std::slice::from_ref(out)),
    }
}

/// Plans a row-major copy of `source` into scratch.
pub fn dense(planner: &mut Planner<'_>, source: &Operand) -> Result<Operand> {
    let dense = planner.scratch(&source.shape, source.dtype);
    plan(planner, source, &dense)?;
    Ok(dense)
}
