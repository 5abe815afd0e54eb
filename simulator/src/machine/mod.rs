//! Running a dispatch: its workgroups one after another, and their subgroups in turn from barrier to barrier.

mod matrices;
mod memory;
mod shadow;
mod subgroup;
mod tally;

use self::memory::Memory;
use self::subgroup::{Stop, Subgroup};
use crate::code::{Code, Op};
use crate::fault::{FaultKind, Finding, Result};
use crate::{Counts, Launch, Options};

pub fn run(code: &Code, launch: Launch<'_>, options: &Options, source: &str) -> Result<Counts> {
    let mut random = fastrand::Rng::with_seed(options.seed);
    let mut subgroups = Subgroup::of_a_workgroup(code, options);
    let mut memory = Memory::new(code, launch.buffers, subgroups.len(), options)?;

    let [x, y, z] = launch.grid.map(u64::from);
    let count = options.sample.map_or(x * y * z, |sample| (x * y * z).min(sample as u64));
    // The middle of each of `count` equal shares, which is every workgroup unless they are sampled.
    let mut groups: Vec<_> = (0..count).map(|share| (2 * share + 1) * x * y * z / (2 * count)).collect();
    random.shuffle(&mut groups);
    for group in groups {
        let id = [group % x, group / x % y, group / (x * y)].map(|index| index as u32);
        subgroups.iter_mut().for_each(|subgroup| subgroup.start(id, launch.grid));
        memory.start_workgroup();
        run_workgroup(code, &mut subgroups, &mut memory, &mut random)?;
    }
    Ok(memory.tally.map(|tally| tally.finish(code, source)).unwrap_or_default())
}

fn run_workgroup(code: &Code, subgroups: &mut [Subgroup], memory: &mut Memory, random: &mut fastrand::Rng) -> Result {
    loop {
        random.shuffle(subgroups);
        let stops = subgroups.iter_mut().map(|subgroup| subgroup.run(memory)).collect::<Result<Vec<_>>>()?;
        memory.end_phase()?;
        let Some(&Stop::Barrier(place)) = stops.iter().find(|&&stop| stop != Stop::End) else { return Ok(()) };
        let Op::Barrier(barrier, site) = code.ops[place] else { unreachable!("a subgroup stops only at a barrier") };
        if stops.iter().any(|&stop| stop != Stop::Barrier(place)) {
            return Err(Finding::at(site, FaultKind::Divergent, "only some subgroups reach this barrier"));
        }
        memory.pass(barrier, site);
    }
}
