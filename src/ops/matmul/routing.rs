//! Products in which each matrix of the batch is multiplied by one of a stack of experts, which a tensor of ids names.

use super::product::Product;
use crate::plan::{Cut, Operand};
use crate::tensor::Layout;

/// With one of these, the first axis of a product's weights and bias counts experts, and not the batch.
#[derive(Clone, Debug)]
pub struct Routing {
    /// Like the other operands, it has the shape of `out`.
    pub ids: Operand,
    /// The id of the first expert of this piece.
    pub first_expert: usize,
}

impl Product {
    /// The product for each half of the experts. Each has the whole batch, and skips what belongs to the other.
    pub fn by_experts(&self) -> [Self; 2] {
        Cut::halving(0, self.b.shape[0], 1).halves().map(|(start, len)| {
            let mut half = self.clone();
            for stack in [&mut half.c, &mut half.bias].into_iter().flatten().chain([&mut half.b]) {
                stack.layout = stack.narrow(0, start, len);
            }
            half.routing.iter_mut().for_each(|routing| routing.first_expert += start);
            half
        })
    }

    /// The bytes of the experts that the batch cannot reach, since it has fewer ids.
    pub fn unused_bytes(&self) -> f64 {
        let share_used = self.routing.as_ref().map_or(1.0, |it| it.ids.distinct_len() as f64 / self.b.shape[0] as f64);
        self.weights().map(Operand::distinct_bytes).sum::<f64>() * (1.0 - share_used.min(1.0))
    }
}

/// `stack`, which has the experts first, with a second axis of `size` along which it repeats.
pub fn with_slots(stack: &Operand, size: usize) -> Operand {
    let mut layout: Layout = stack.unsqueeze(1);
    (layout.shape[1], layout.strides[1]) = (size, 0);
    stack.view(layout)
}
