//! What kind of GPU to imitate.

/// The GPU's subgroup width, and how it treats a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The invocations in a subgroup: a power of two up to 128.
    pub width: usize,
    /// Decides the order of workgroups, and that of subgroups after each barrier.
    pub seed: u64,
    /// Runs only this many workgroups of each dispatch, spread over its grid. Results are then incomplete.
    pub sample: Option<usize>,
    /// Whether to take [`Counts`](crate::Counts), which costs time.
    pub counts: bool,
    /// Takes every barrier out of the kernels, to show that the checks notice.
    pub without_barriers: bool,
    /// Whether the rows of a fragment must start at multiples of 16 bytes, as on Vulkan. A `Simulator` goes by its device.
    pub aligns_fragments: bool,
    /// Where it differs from a kind GPU.
    pub liberties: Liberties,
}

impl Options {
    /// A kind GPU with subgroups of `width`, which runs everything and counts nothing.
    pub fn new(width: usize) -> Self {
        Self {
            width,
            seed: 0,
            sample: None,
            counts: false,
            without_barriers: false,
            aligns_fragments: true,
            liberties: Liberties::default(),
        }
    }
}

/// What the WGSL specification allows a GPU or its compiler, and few of them do.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "Liberties that WGSL allows a GPU")]
pub struct Liberties {
    /// Flush subnormal operands and results of float operations to zero
    #[arg(long)]
    pub flush_subnormals: bool,

    /// Reorder sums, fold x * 0 and x - x, and let comparisons, min and max assume that there is no NaN
    #[arg(long)]
    pub fast_math: bool,

    /// Make division and the built-in functions as inexact as allowed, round twice in fma, and truncate to f16
    #[arg(long)]
    pub least_accuracy: bool,

    /// Deal a workgroup's invocations out to its subgroups in turn, so that neighbours are in different ones
    #[arg(long)]
    pub scatter_invocations: bool,
}
