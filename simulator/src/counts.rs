//! What a dispatch asked of the hardware. These are counts, and no timings.

/// The sums over the workgroups that ran.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// The workgroups that ran.
    pub workgroups: u64,
    /// The invocations in each.
    pub workgroup_size: u64,
    /// The workgroup memory that each declares.
    pub workgroup_bytes: u64,
    /// The barriers that whole workgroups passed.
    pub barriers: u64,
    /// The barriers in the code that some workgroup passed more than once.
    pub barriers_in_loops: usize,
    /// The operations that subgroups issued, times their width.
    pub issued_lanes: u64,
    /// How many of those lanes were active.
    pub active_lanes: u64,
    /// The worst bank conflict of any scalar or vector access to workgroup memory.
    pub worst_conflict: Option<Conflict>,
    /// One for each storage variable.
    pub traffic: Vec<Traffic>,
}

/// An access to workgroup memory that takes several turns, since lanes want different words of one bank.
#[derive(Clone, Debug)]
pub struct Conflict {
    /// The turns. 1 is no conflict.
    pub ways: usize,
    /// The line of WGSL, and those of its callers.
    pub line: String,
}

/// The accesses to one storage variable.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// The variable's name.
    pub name: String,
    /// The 128-byte lines that each load or store of a subgroup touched.
    pub lines: u64,
    /// The bytes that active lanes loaded.
    pub loaded_bytes: u64,
    /// The same, with each address counted once.
    pub used_bytes: u64,
    /// The invocations that loaded anything.
    pub loading_invocations: u64,
}

impl Counts {
    /// The sum of `figure` over all storage variables.
    pub fn total(&self, figure: impl Fn(&Traffic) -> u64) -> u64 {
        self.traffic.iter().map(figure).sum()
    }

    /// The share of lanes that were active when an operation was issued.
    pub fn active_share(&self) -> f64 {
        self.active_lanes as f64 / self.issued_lanes as f64
    }
}

impl Traffic {
    /// The bytes loaded for each byte used.
    pub fn reloads(&self) -> f64 {
        self.loaded_bytes as f64 / self.used_bytes as f64
    }
}
