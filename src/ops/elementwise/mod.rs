//! Operations that compute each element from the elements at the same index.

mod activation;
mod arithmetic;
mod logic;
mod plan;
mod scalar;
mod unary;

pub use activation::Activation;
use plan::Function;
pub(super) use plan::plan;

use smallvec::SmallVec;

use super::call::Call;
use crate::runtime::{Expr, Type};
use crate::tensor::{Dims, broadcast_shapes};
use crate::{DType, Error, Result, Tensor};

/// Applies the function that `build` makes of `inputs`, broadcast together, giving a new tensor of `dtype`.
fn map<const N: usize, F: Into<Function>>(
    operation: &'static str,
    inputs: [&Tensor; N],
    dtype: DType,
    build: impl FnOnce([Expr; N]) -> F,
) -> Result<Tensor> {
    let function = build(std::array::from_fn(|number| Expr::input(number, Type::of(inputs[number].dtype()))));
    run(operation, &function.into(), &inputs, dtype)
}

fn run(operation: &'static str, function: &Function, inputs: &[&Tensor], dtype: DType) -> Result<Tensor> {
    let shape = inputs.iter().try_fold(Dims::new(), |shape, input| broadcast_shapes(&shape, input.shape()));
    let shape = shape.ok_or_else(|| Error::invalid(operation, listed(inputs), "shapes that broadcast together"))?;
    let result = Tensor::output(operation, inputs[0].gpu(), &shape, dtype)?;

    let (mut call, [out]) = Call::writing(operation, [&result])?;
    let mut operands = SmallVec::<[_; 3]>::new();
    for input in inputs {
        operands.push(call.input(input)?);
    }
    let cost = call.cost(function.expr.flops() * out.len() as f64);
    call.run_kept(function, cost, |planner| {
        let inputs: Vec<_> = operands.iter().map(|operand| operand.broadcast(&shape)).collect();
        plan(planner, function, &inputs, &out)
    })?;
    Ok(result)
}

/// The one dtype that all `inputs` have.
fn shared_dtype(operation: &'static str, inputs: &[&Tensor]) -> Result<DType> {
    let dtype = inputs[0].dtype();
    if inputs.iter().any(|input| input.dtype() != dtype) {
        return Err(Error::invalid(operation, listed(inputs), "operands of one dtype; `cast` changes it"));
    }
    Ok(dtype)
}

fn listed(tensors: &[&Tensor]) -> String {
    tensors.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
}
