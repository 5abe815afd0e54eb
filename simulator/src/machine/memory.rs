//! Workgroup and storage memory, and the checks on each access to it.

use naga::Barrier;

use super::shadow::{Access, Clock, Party, Shadow};
use super::tally::Tally;
use crate::code::{Address, Code, Leaf, Space, Variable};
use crate::fault::{FaultKind, Finding, Result, Site};
use crate::{Buffer, Options};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Read,
    Write,
}

enum Bytes<'a> {
    Workgroup(Vec<u8>),
    Storage(Buffer<'a>),
}

/// What lies behind one variable.
struct Region<'a> {
    variable: &'a Variable,
    bytes: Bytes<'a>,
    /// One for each grain, or none if races on the variable are not looked for.
    shadows: Vec<Shadow>,
}

pub struct Memory<'a> {
    regions: Vec<Region<'a>>,
    pub clock: Clock,
    pub tally: Option<Tally>,
    /// It waits for the next barrier, since it is only the symptom if another invocation's write races with it.
    unwritten_read: Option<Finding>,
}

impl<'a> Memory<'a> {
    pub fn new<'b: 'a>(code: &'a Code, buffers: Vec<Buffer<'b>>, subgroups: usize, options: &Options) -> Result<Self> {
        let mut buffers: Vec<_> = buffers.into_iter().map(Some).collect();
        let region = |variable: &'a Variable| {
            let bytes = match variable.space {
                Space::Workgroup { bytes } => Bytes::Workgroup(vec![0xff; bytes]),
                Space::Storage { binding, is_writable } => {
                    match buffers.get_mut((binding as usize).wrapping_sub(1)).and_then(Option::take) {
                        Some(buffer) if matches!(buffer, Buffer::Write(_)) == is_writable => Bytes::Storage(buffer),
                        _ => return Err(Finding::unusable(format!("`{}` has no buffer of its kind", variable.name))),
                    }
                }
            };
            let watched_bytes = match &bytes {
                Bytes::Workgroup(bytes) => bytes.len(),
                // A sample is taken of outputs that are too large to shadow.
                Bytes::Storage(Buffer::Write(bytes)) if options.sample.is_none() => bytes.len(),
                Bytes::Storage(_) => 0,
            };
            Ok(Region { variable, bytes, shadows: vec![Shadow::default(); watched_bytes.div_ceil(variable.grain)] })
        };
        let regions = code.variables.iter().map(region).collect::<Result<Vec<_>>>()?;
        let lengths = regions.iter().map(|region| region.bytes.get().len());
        let tally = options.counts.then(|| Tally::new(code, lengths, options.width));
        Ok(Self { regions, clock: Clock::new(subgroups), tally, unwritten_read: None })
    }

    pub fn start_workgroup(&mut self) {
        self.clock.start_workgroup();
        self.tally.iter_mut().for_each(Tally::start_workgroup);
    }

    /// Every subgroup has come to a barrier or to its end.
    pub fn end_phase(&mut self) -> Result {
        self.unwritten_read.take().map_or(Ok(()), Err)
    }

    pub fn pass(&mut self, barrier: Barrier, site: Site) {
        self.clock.pass(barrier);
        self.tally.iter_mut().for_each(|tally| tally.barrier(site));
    }

    pub fn bytes(&self, variable: usize) -> &[u8] {
        self.regions[variable].bytes.get()
    }

    pub fn bytes_mut(&mut self, variable: usize) -> &mut [u8] {
        match &mut self.regions[variable].bytes {
            Bytes::Workgroup(bytes) => bytes,
            Bytes::Storage(Buffer::Write(bytes)) => bytes,
            Bytes::Storage(Buffer::Read(_)) => unreachable!("validation lets nothing write to it"),
        }
    }

    /// Checks and counts one operation, in which each of `accesses` reads or writes a `leaf` at a byte address.
    pub fn access(
        &mut self,
        at: Address,
        leaf: Leaf,
        kind: Kind,
        accesses: impl Iterator<Item = (Party, usize)> + Clone,
    ) -> Result {
        let Region { variable, bytes, shadows } = &mut self.regions[at.variable];
        let (name, length) = (&variable.name, bytes.get().len());
        if let Some((_, address)) = accesses.clone().find(|&(_, address)| address + leaf.bytes() > length) {
            let detail = format!("byte {address} of `{name}`, which has {length}");
            return Err(Finding::at(at.site, FaultKind::OutOfBounds, detail));
        }
        let is_storage = matches!(bytes, Bytes::Storage(_));
        if let Some(tally) = &mut self.tally {
            tally.access(at, leaf, kind, is_storage, &accesses.clone().collect::<Vec<_>>());
        }
        if shadows.is_empty() {
            return Ok(());
        }

        let (clock, grain) = (&self.clock, variable.grain.trailing_zeros());
        for (party, address) in accesses {
            let access = Access { party, time: clock.now, site: at.site };
            let races_with = |earlier: Access, verb: &str| {
                if leaf.is_atomic || clock.orders(earlier, party, is_storage) {
                    return Ok(());
                }
                let other = if clock.is_of_this_workgroup(earlier) { "invocation" } else { "workgroup" };
                let own = if kind == Kind::Read { "read" } else { "written" };
                let detail = format!(
                    "byte {address} of `{name}` is {own}, and another {other} {verb} it with no barrier between"
                );
                Err(Finding::at(at.site, FaultKind::Race, detail).and_at(earlier.site))
            };
            for shadow in &mut shadows[address >> grain..=(address + leaf.bytes() - 1) >> grain] {
                races_with(shadow.write, "writes")?;
                if kind == Kind::Write {
                    // A subgroup may store a matrix where it alone has loaded one, as any update in place does.
                    if shadow.reads.party != party || !clock.is_of_this_workgroup(shadow.reads) {
                        races_with(shadow.reads, "reads")?;
                    }
                    shadow.write = access;
                    continue;
                }
                clock.add_read(&mut shadow.reads, access, is_storage);
                if !is_storage && !clock.is_of_this_workgroup(shadow.write) {
                    let finding = || Finding::at(at.site, FaultKind::Unwritten, format!("byte {address} of `{name}`"));
                    self.unwritten_read.get_or_insert_with(finding);
                }
            }
        }
        Ok(())
    }
}

impl Bytes<'_> {
    fn get(&self) -> &[u8] {
        match self {
            Self::Workgroup(bytes) => bytes,
            Self::Storage(Buffer::Read(bytes)) => bytes,
            Self::Storage(Buffer::Write(bytes)) => bytes,
        }
    }
}
