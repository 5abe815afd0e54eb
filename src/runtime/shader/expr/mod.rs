//! Elementwise expressions, which a kernel takes as a WGSL function on quads.

#![allow(missing_docs, reason = "reachable only through `internal`")]

mod operations;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use operations::{Binary, Ternary, Unary};
use operations::{Code, Operation};

use crate::DType;

/// What a kernel computes with, whatever dtype a value was stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    F32,
    U32,
    I32,
    /// A u32 that is 0 or 1.
    Bool,
}

impl Type {
    pub const fn wgsl(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::U32 | Self::Bool => "u32",
            Self::I32 => "i32",
        }
    }

    /// The type that kernels decode `dtype` to.
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::U32 => Self::U32,
            DType::I32 => Self::I32,
            DType::Bool => Self::Bool,
            _ => Self::F32,
        }
    }
}

/// A function of one element from each input. Whoever builds one has checked its operands' types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    node: Node,
    result: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Input(usize),
    Scalar(usize),
    Apply(Operation, Arc<[Expr]>),
}

impl Expr {
    /// The function's argument of this number.
    pub fn input(number: usize, of: Type) -> Self {
        Self { node: Node::Input(number), result: of }
    }

    /// The bits in the kernel's parameter `scalar{number}`, so that a new value needs no new pipeline.
    pub fn scalar(number: usize, of: Type) -> Self {
        Self { node: Node::Scalar(number), result: of }
    }

    pub fn unary(self, operation: Unary) -> Self {
        Self::apply(operation.on(self.result), [self])
    }

    pub fn binary(self, operation: Binary, second: Self) -> Self {
        Self::apply(operation.on(self.result), [self, second])
    }

    pub fn ternary(self, operation: Ternary, second: Self, third: Self) -> Self {
        Self::apply(operation.on(second.result), [self, second, third])
    }

    /// The arithmetic for one element.
    pub fn flops(&self) -> f64 {
        let Node::Apply(operation, operands) = &self.node else { return 0.0 };
        f64::from(operation.flops) + operands.iter().map(Self::flops).sum::<f64>()
    }

    /// Whether it only changes a dtype.
    pub fn is_conversion(&self) -> bool {
        self.names().eq(["convert"])
    }

    /// The names of the operations, in the order in which they are applied.
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.operations().map(|operation| operation.name)
    }

    /// The files under shaders/ that the function calls into.
    pub(super) fn files(&self) -> impl Iterator<Item = &'static str> {
        self.operations().filter_map(|operation| match operation.code {
            Code::Call(file, _) => Some(file),
            Code::Inline(_) => None,
        })
    }

    /// The WGSL of the function `name`, whose arguments are a quad of each input in order.
    pub(super) fn declaration(&self, name: &str) -> String {
        let input = |part: &Self| if let Node::Input(number) = part.node { Some((number, part.result)) } else { None };
        let inputs: BTreeMap<_, _> = self.parts().into_iter().filter_map(input).collect();
        let arguments: Vec<_> = inputs.iter().map(|(number, of)| format!("x{number}: vec4<{}>", of.wgsl())).collect();
        let (arguments, result) = (arguments.join(", "), self.result.wgsl());
        format!("fn {name}({arguments}) -> vec4<{result}> {{\n    return {};\n}}\n", self.wgsl())
    }

    fn apply<const N: usize>(operation: Operation, operands: [Self; N]) -> Self {
        Self { node: Node::Apply(operation, Arc::new(operands)), result: operation.result }
    }

    fn wgsl(&self) -> String {
        match &self.node {
            Node::Input(number) => format!("x{number}"),
            Node::Scalar(number) => format!("bitcast<vec4<{}>>(vec4(params.scalar{number}))", self.result.wgsl()),
            Node::Apply(operation, operands) => operation.code.with(operands.iter().map(Self::wgsl).collect()),
        }
    }

    /// Every part of the expression, each after its operands.
    fn parts(&self) -> Vec<&Self> {
        let Node::Apply(_, operands) = &self.node else { return vec![self] };
        operands.iter().flat_map(Self::parts).chain([self]).collect()
    }

    fn operations(&self) -> impl Iterator<Item = Operation> {
        self.parts().into_iter().filter_map(|part| match part.node {
            Node::Apply(operation, _) => Some(operation),
            Node::Input(_) | Node::Scalar(_) => None,
        })
    }
}

/// As in `mul(silu(x0),x1)`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Input(number) => write!(f, "x{number}"),
            Node::Scalar(number) => write!(f, "scalar{number}"),
            Node::Apply(operation, operands) => {
                write!(f, "{}({})", operation.name, operands.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Binary, Expr, Ternary, Type, Unary};

    #[test]
    fn an_expression_gives_its_wgsl_its_cost_and_its_names() {
        let (x, count) = (Expr::input(0, Type::F32), Expr::input(1, Type::I32));
        let is_few = count.binary(Binary::Less, Expr::scalar(0, Type::I32));
        let expr = is_few.ternary(Ternary::Select, x.clone().unary(Unary::Silu), x.unary(Unary::Neg));
        assert_eq!(
            expr.declaration("f"),
            "fn f(x0: vec4<f32>, x1: vec4<i32>) -> vec4<f32> {\n    \
             return select((-x0), silu(x0), vec4u(x1 < bitcast<vec4<i32>>(vec4(params.scalar0))) != vec4u());\n}\n"
        );
        assert_eq!(expr.to_string(), "select(less(x1,scalar0),silu(x0),neg(x0))");
        assert_eq!(Vec::from_iter(expr.files()), ["common/activations.wgsl"]);
        assert_eq!(expr.flops(), 6.0);
    }
}
