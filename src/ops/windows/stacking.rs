//! Stacking a batch of small images into one tall one, so that the tiles of a product run on from each to the next.
//!
//! The operands are the image and the output, as `[batch, groups, channels, height, width]`.

use crate::Result;
use crate::ops::copy;
use crate::plan::{Operand, Planner};
use crate::tensor::Layout;

/// An image with no more windows than this leaves at least half of a tile empty.
const FEW_WINDOWS: usize = 32;

pub fn repays(planner: &Planner<'_>, operands @ [_, out]: [&Operand; 2]) -> bool {
    let can_copy =
        |operand: &&Operand| !operand.is_empty() && Operand::words(&operand.shape).fits(planner.capabilities);
    out.shape[0] > 1 && out.shape[3] * out.shape[4] <= FEW_WINDOWS && operands.iter().all(can_copy)
}

/// Calls `plan` on a batch of one, in which each channel has all the images one below the other.
pub fn as_one_image(
    planner: &mut Planner<'_>,
    operands: [&Operand; 2],
    plan: impl FnOnce(&mut Planner<'_>, [&Operand; 2]) -> Result<()>,
) -> Result<()> {
    let [image, out] = operands.map(|operand| operand.view(operand.select(&[1, 2, 0, 3, 4])));
    let copies = [copy::dense(planner, &image)?, planner.scratch(&out.shape, out.dtype)];
    let stacks = copies.each_ref().map(|copy| {
        let shape = &copy.shape;
        copy.view(Layout::contiguous(&[1, shape[0], shape[1], shape[2] * shape[3], shape[4]]))
    });
    plan(planner, stacks.each_ref())?;
    copy::plan(planner, &copies[1], &out)
}
