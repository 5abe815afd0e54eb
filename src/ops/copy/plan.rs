//! Planning a copy between any two views.

use super::transpose::Transpose;
use crate::Result;
use crate::ops::elementwise::{self, Function};
use crate::plan::{Operand, Planner};

/// Plans `out = source`, for operands of one shape and any dtypes.
pub fn plan(planner: &mut Planner<'_>, source: &Operand, out: &Operand) -> Result<()> {
    if out.dtype.is_block() && source.dtype != out.dtype {
        return super::quantize::plan(planner, source, out);
    }
    if source.dtype == out.dtype {
        return convert(planner, &source.raw(), &out.raw());
    }
    convert(planner, source, out)
}

/// Plans a copy in which each element is decoded and encoded by itself.
fn convert(planner: &mut Planner<'_>, source: &Operand, out: &Operand) -> Result<()> {
    match Transpose::of(source, out) {
        Some(transpose) => transpose.plan(planner),
        None => elementwise::plan(planner, Function::new("convert", 0.0), std::slice::from_ref(source), out),
    }
}
