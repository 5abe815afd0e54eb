//! Letting other threads record between the submissions of one long operation, unless they would see it half done.

use foldhash::HashSet;

use super::command::Command;
use crate::runtime::memory::buffer::Contents;

/// The numbers of the buffers that some commands read and write.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    read: HashSet<u64>,
    written: HashSet<u64>,
}

impl Claim {
    pub fn of<'a>(commands: impl Iterator<Item = &'a Command> + Clone) -> Self {
        let read = commands.clone().flat_map(Command::inputs).map(Contents::number).collect();
        Self { read, written: commands.flat_map(Command::outputs).map(Contents::number).collect() }
    }

    pub fn writes(&self, buffer: &Contents) -> bool {
        self.written.contains(&buffer.number())
    }

    /// Whether the order of the two sets of commands matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let overwrites = |a: &Self, b: &Self| !a.written.is_disjoint(&b.read) || !a.written.is_disjoint(&b.written);
        overwrites(self, other) || overwrites(other, self)
    }
}
