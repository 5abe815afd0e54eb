//! Taking the [`Counts`] of a dispatch.

use std::collections::HashSet;

use super::memory::Kind;
use super::shadow::Party;
use crate::code::{Address, Code, Leaf, Space};
use crate::fault::Site;
use crate::lanes::Mask;
use crate::{Conflict, Counts, Traffic};

/// A cache line, which is also what all the banks of workgroup memory serve in one turn.
const LINE_BYTES: usize = 128;
const BANK_BYTES: usize = 4;
const BANKS: usize = LINE_BYTES / BANK_BYTES;

/// The smallest scalar, an f16.
const UNIT_BYTES: usize = 2;

pub struct Tally {
    counts: Counts,
    width: usize,
    worst_conflict: Option<(usize, Site)>,
    /// The barriers that this workgroup has passed, and those that any has passed twice.
    passed: HashSet<Site>,
    repeated: HashSet<Site>,
    /// By variable.
    usages: Vec<Usage>,
}

struct Usage {
    traffic: Traffic,
    /// Whether each unit has been loaded.
    is_loaded: Vec<bool>,
    /// The invocations of this workgroup that have loaded from it.
    loaders: HashSet<(u16, u16)>,
}

impl Tally {
    /// `lengths` are the bytes of each variable of `code`.
    pub fn new(code: &Code, lengths: impl Iterator<Item = usize>, width: usize) -> Self {
        let mut counts =
            Counts { workgroup_size: code.workgroup_size.iter().product::<u32>().into(), ..Counts::default() };
        let usages = code.variables.iter().zip(lengths).map(|(variable, length)| {
            if let Space::Workgroup { bytes } = variable.space {
                counts.workgroup_bytes += bytes as u64;
            }
            let traffic = Traffic { name: variable.name.clone(), ..Traffic::default() };
            Usage { traffic, is_loaded: vec![false; length / UNIT_BYTES], loaders: HashSet::new() }
        });
        Self {
            usages: usages.collect(),
            counts,
            width,
            worst_conflict: None,
            passed: HashSet::new(),
            repeated: HashSet::new(),
        }
    }

    pub fn start_workgroup(&mut self) {
        self.counts.workgroups += 1;
        self.passed.clear();
        self.usages.iter_mut().for_each(|usage| usage.loaders.clear());
    }

    pub fn barrier(&mut self, site: Site) {
        self.repeated.extend(self.passed.replace(site));
        self.counts.barriers += 1;
    }

    pub fn issue(&mut self, active: Mask) {
        self.counts.issued_lanes += self.width as u64;
        self.counts.active_lanes += u64::from(active.count_ones());
    }

    pub fn access(&mut self, at: Address, leaf: Leaf, kind: Kind, is_storage: bool, accesses: &[(Party, usize)]) {
        if !is_storage {
            let ways = conflict_ways(leaf, accesses);
            if ways > self.worst_conflict.map_or(0, |worst| worst.0) {
                self.worst_conflict = Some((ways, at.site));
            }
            return;
        }
        let Usage { traffic, is_loaded, loaders } = &mut self.usages[at.variable];
        traffic.lines += distinct(accesses.iter().map(|access| access.1 / LINE_BYTES)).len() as u64;
        for &(party, address) in accesses.iter().filter(|_| kind == Kind::Read) {
            let units = &mut is_loaded[address / UNIT_BYTES..][..leaf.bytes() / UNIT_BYTES];
            traffic.used_bytes += (UNIT_BYTES * units.iter().filter(|&&was_loaded| !was_loaded).count()) as u64;
            units.fill(true);
            traffic.loaded_bytes += leaf.bytes() as u64;
            traffic.loading_invocations += u64::from(loaders.insert((party.subgroup, party.lane)));
        }
    }

    pub fn finish(self, code: &Code, source: &str) -> Counts {
        let usages = self.usages.into_iter().zip(&code.variables);
        let storage = usages.filter(|(_, variable)| matches!(variable.space, Space::Storage { .. }));
        Counts {
            traffic: storage.map(|(usage, _)| usage.traffic).collect(),
            worst_conflict: self
                .worst_conflict
                .map(|(ways, site)| Conflict { ways, line: code.sites.quote(site, source) }),
            barriers_in_loops: self.repeated.len(),
            ..self.counts
        }
    }
}

/// The most words that one bank must serve. Lanes go in groups that ask for one line's worth together: 32 for a scalar,
/// and 8 for a vector of 16 bytes. How a GPU moves a cooperative matrix is its own affair, so that counts as 1.
fn conflict_ways(leaf: Leaf, accesses: &[(Party, usize)]) -> usize {
    let group = LINE_BYTES / leaf.bytes().next_power_of_two().max(BANK_BYTES);
    let words = distinct(accesses.iter().filter(|access| access.0.is_one_lane()).flat_map(|&(party, address)| {
        let touched = address / BANK_BYTES..(address + leaf.bytes()).div_ceil(BANK_BYTES);
        touched.map(move |word| (usize::from(party.lane) / group * BANKS + word % BANKS, word))
    }));
    words.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap_or(1)
}

/// In order, and each once.
fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}
