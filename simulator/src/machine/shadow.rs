//! Shadow memory: who last used each piece of a variable and when, from which races follow.

use naga::Barrier;

use crate::fault::Site;

/// Stands for several subgroups or lanes.
const ANY: u16 = u16::MAX;
/// Stands for the lanes of a matrix operation. Which of them moves which element is the driver's choice.
const MATRIX: u16 = ANY - 1;

/// The invocation that makes an access, within its workgroup.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Party {
    pub subgroup: u16,
    pub lane: u16,
}

impl Party {
    pub fn matrix_of(subgroup: u16) -> Self {
        Self { subgroup, lane: MATRIX }
    }

    pub fn is_one_lane(self) -> bool {
        self.lane < MATRIX
    }
}

/// One access, or several reads taken together. A `time` of 0 is none.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub party: Party,
    pub time: u32,
    pub site: Site,
}

/// The last write to a piece of memory, and the reads that a write would have to follow.
#[derive(Clone, Copy, Default)]
pub struct Shadow {
    pub write: Access,
    pub reads: Access,
}

/// A time that advances with each workgroup and barrier, and the times at which the latest of those began.
pub struct Clock {
    pub now: u32,
    workgroup: u32,
    workgroup_barrier: u32,
    storage_barrier: u32,
    subgroup_barriers: Vec<u32>,
}

impl Clock {
    pub fn new(subgroups: usize) -> Self {
        Self { now: 0, workgroup: 0, workgroup_barrier: 0, storage_barrier: 0, subgroup_barriers: vec![0; subgroups] }
    }

    pub fn start_workgroup(&mut self) {
        self.pass(Barrier::all());
        self.workgroup = self.now;
    }

    pub fn pass(&mut self, barrier: Barrier) {
        self.now += 1;
        if barrier.contains(Barrier::WORK_GROUP) {
            self.workgroup_barrier = self.now;
        }
        if barrier.contains(Barrier::STORAGE) {
            self.storage_barrier = self.now;
        }
    }

    pub fn pass_in_subgroup(&mut self, subgroup: u16) {
        self.now += 1;
        self.subgroup_barriers[usize::from(subgroup)] = self.now;
    }

    pub fn is_of_this_workgroup(&self, access: Access) -> bool {
        access.time >= self.workgroup
    }

    /// Whether `earlier` is certain to take effect before what `party` does now.
    pub fn orders(&self, earlier: Access, party: Party, is_storage: bool) -> bool {
        if !self.is_of_this_workgroup(earlier) {
            // Each workgroup has its own workgroup memory, and nothing orders two workgroups in storage.
            return !is_storage || earlier.time == 0;
        }
        earlier.time < if is_storage { self.storage_barrier } else { self.workgroup_barrier }
            || earlier.party == party && party.is_one_lane()
            || earlier.party.subgroup == party.subgroup
                && !is_storage
                && earlier.time < self.subgroup_barriers[usize::from(party.subgroup)]
    }

    /// Adds `read` to the `reads` of a piece of memory.
    pub fn add_read(&self, reads: &mut Access, read: Access, is_storage: bool) {
        if self.orders(*reads, read.party, is_storage) {
            *reads = read;
        } else if self.is_of_this_workgroup(*reads) {
            let merged = |earlier, later| if earlier == later { later } else { ANY };
            let (subgroup, lane) =
                (merged(reads.party.subgroup, read.party.subgroup), merged(reads.party.lane, read.party.lane));
            (reads.party, reads.time) = (Party { subgroup, lane }, read.time);
        }
    }
}
