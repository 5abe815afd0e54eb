//! Cutting work whose tensors are larger than one storage binding.

use super::{Operand, Planner};
use crate::tensor::Dims;
use crate::{Error, Result};

/// A place to cut an axis in two.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub axis: usize,
    at: usize,
    size: usize,
}

impl Cut {
    /// Near the middle of `size` indices, at a multiple of `granule` that leaves tiles and quads whole if it can.
    pub fn halving(axis: usize, size: usize, granule: usize) -> Self {
        let round = [256, 32, 4, 1].into_iter().find(|&round| size >= 4 * round).unwrap_or(1).max(granule);
        Self { axis, at: (size / 2 / round).max(1) * round, size }
    }

    /// The start and length of each side.
    pub fn halves(self) -> [(usize, usize); 2] {
        [(0, self.at), (self.at, self.size - self.at)]
    }
}

impl Planner<'_> {
    /// Where to cut so that `operands` come nearer to fitting their bindings: the outermost stored axis of the first
    /// that does not, other than those in `whole`. `None` if they all fit.
    ///
    /// The operands have one rank, and along each axis either one size or size 1.
    pub fn find_cut(&self, operands: &[Operand], whole: &[usize]) -> Result<Option<Cut>> {
        let Some(oversized) = operands.iter().find(|operand| !operand.fits(self.capabilities)) else { return Ok(None) };
        let granule = |axis: usize| {
            let along_blocks = operands.iter().filter(|operand| operand.strides[axis] == 1 && operand.shape[axis] > 1);
            along_blocks.map(Operand::granule).max().unwrap_or(1)
        };
        let (axis, (size, _)) = (oversized.axes().enumerate())
            .filter(|&(axis, (size, _))| !whole.contains(&axis) && size > granule(axis))
            .max_by_key(|&(_, (size, stride))| ((size - 1) * stride, size))
            .ok_or_else(|| self.too_large(oversized))?;
        Ok(Some(Cut::halving(axis, size, granule(axis))))
    }

    /// Calls `plan` on pieces of `operands` that fit their bindings, with each piece's first index. See
    /// [`find_cut`](Self::find_cut). Pieces reuse each other's scratch.
    pub fn in_pieces(
        &mut self,
        operands: &[Operand],
        whole: &[usize],
        mut plan: impl FnMut(&mut Self, &[Operand], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let mut pending = vec![(operands.to_vec(), Dims::from_elem(0, operands[0].rank()))];
        while let Some((piece, origin)) = pending.pop() {
            let Some(cut) = self.find_cut(&piece, whole)? else {
                self.scoped(|planner| plan(planner, &piece, &origin))?;
                continue;
            };
            for (start, len) in cut.halves().into_iter().rev() {
                let narrow = |operand: &Operand| match operand.shape[cut.axis] {
                    1 => operand.clone(),
                    _ => operand.view(operand.narrow(cut.axis, start, len)),
                };
                let mut origin = origin.clone();
                origin[cut.axis] += start;
                pending.push((piece.iter().map(narrow).collect(), origin));
            }
        }
        Ok(())
    }

    /// The error for an operand that is too large to bind and cannot be cut further.
    pub fn too_large(&self, operand: &Operand) -> Error {
        let what = format!("one {} {:?} slice of {}", operand.dtype, &operand.shape[..], self.operation);
        let (requested, permitted) = (operand.binding(self.capabilities).0.size, self.capabilities.max_binding_bytes);
        if requested > permitted {
            let limit = "the device's largest binding (max_storage_buffer_binding_size) in bytes";
            return Error::LimitExceeded { what, requested: requested.into(), limit, permitted };
        }
        let requested = operand.len().max(operand.span()) as u128;
        Error::LimitExceeded { what, requested, limit: "the most elements that a kernel indexes", permitted: 1 << 31 }
    }
}
