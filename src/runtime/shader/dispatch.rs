//! The record of one kernel launch.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use crate::Cost;
use crate::runtime::{Capabilities, Kernel, Params, Speedup};

/// The estimated time at which a submission is closed. Watchdogs start at 500 ms, on Adreno.
pub(crate) const SUBMISSION_SECONDS: f64 = 0.1;

/// A range of bytes in a buffer, which a plan names by number and the runtime by handle.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding<B> {
    pub buffer: B,
    pub offset: u64,
    pub size: u64,
}

/// Everything needed to launch a kernel, as plain data.
///
/// Binding 0 is the parameters; the inputs and then the outputs follow. The grid is one line of workgroups, and a
/// kernel finds its place in it as `params.first_group + workgroup_id.x`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch<B> {
    pub kernel: Kernel,
    pub params: Params,
    pub inputs: Vec<Binding<B>>,
    pub outputs: Vec<Binding<B>>,
    pub groups: u32,
    /// The workgroups along y and z of a caller's kernel, which has no `first_group` and is never cut.
    pub custom_grid: Option<[u32; 2]>,
    pub cost: Cost,
}

impl<B> Dispatch<B> {
    pub fn grid(&self) -> [u32; 3] {
        let [y, z] = self.custom_grid.unwrap_or([1, 1]);
        [self.groups, y, z]
    }

    /// False for the later pieces of a launch that was cut.
    pub fn starts_call(&self) -> bool {
        self.custom_grid.is_some() || self.params.first_group() == 0
    }
}

impl<B: Clone> Dispatch<B> {
    /// The same dispatch on other names for its buffers.
    pub fn rebind<C>(self, mut rename: impl FnMut(B) -> C) -> Dispatch<C> {
        let mut rebind = |bindings: Vec<Binding<B>>| {
            let renamed = |Binding { buffer, offset, size }| Binding { buffer: rename(buffer), offset, size };
            bindings.into_iter().map(renamed).collect()
        };
        let Self { kernel, params, inputs, outputs, groups, custom_grid, cost } = self;
        Dispatch { kernel, params, inputs: rebind(inputs), outputs: rebind(outputs), groups, custom_grid, cost }
    }

    /// Cuts the grid into equal pieces that each keep to the grid limit and to one submission's time.
    pub fn pieces(self, capabilities: &Capabilities, speedup: Speedup) -> impl Iterator<Item = Self> + use<B> {
        let (total, cost) = (self.groups, self.cost);
        let by_time = (speedup.estimated_seconds(cost, capabilities) / SUBMISSION_SECONDS).ceil() as u32;
        let count = by_time.max(total.div_ceil(capabilities.max_groups)).min(total);
        let boundary = move |piece: u32| (u64::from(total) * u64::from(piece) / u64::from(count)) as u32;
        std::iter::repeat_n(self, count as usize).zip(0..).map(move |(mut piece, index)| {
            piece.params.set_first_group(boundary(index));
            piece.groups = boundary(index + 1) - boundary(index);
            piece.cost = cost * (f64::from(piece.groups) / f64::from(total));
            piece
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(groups: u32, cost: Cost) -> Vec<Dispatch<()>> {
        let (kernel, params) = (Kernel::new("any"), Params::new());
        let whole =
            Dispatch { kernel, params, inputs: Vec::new(), outputs: Vec::new(), groups, custom_grid: None, cost };
        let pieces: Vec<_> = whole.pieces(&Capabilities::WEBGPU, Speedup::NONE).collect();
        let mut next = 0u32;
        for piece in &pieces {
            assert_eq!(piece.params.first_group(), next);
            next += piece.groups;
        }
        assert_eq!(next, groups);
        pieces
    }

    #[test]
    fn a_grid_is_cut_at_the_limit() {
        assert_eq!([0, 1, 65_535, 65_536].map(|groups| pieces(groups, Cost::default()).len()), [0, 1, 1, 2]);
    }

    #[test]
    fn long_work_is_cut_far_below_a_watchdog() {
        // An 8192-cubed matmul, which takes 11 s at the 100 GFLOP/s assumed of an unknown GPU.
        let pieces = pieces(16_384, Cost::new(2.0 * 8192f64.powi(3), 0.0));
        assert_eq!(pieces.len(), 110);
        assert!(pieces.iter().all(|piece| Capabilities::WEBGPU.estimated_seconds(piece.cost) < 0.101));
    }
}
