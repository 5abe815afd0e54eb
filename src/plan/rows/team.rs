//! The variants of the kernels that use shaders/common/team.wgsl, and the choice among them.

use crate::DType;
use crate::plan::{CPU_LANES, Planner, Step, Variant};
use crate::runtime::{Class, Work};

/// How a kernel's invocations are grouped.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    workgroup: usize,
    subgroups: bool,
}

const VARIANTS: &[Variant<Teams>] = &[
    Variant { name: "team-8", settings: Teams { workgroup: 8, subgroups: false } },
    Variant { name: "team-8-subgroups", settings: Teams { workgroup: 8, subgroups: true } },
    Variant { name: "team-64", settings: Teams { workgroup: 64, subgroups: false } },
    Variant { name: "team-64-subgroups", settings: Teams { workgroup: 64, subgroups: true } },
    Variant { name: "team-256", settings: Teams { workgroup: 256, subgroups: false } },
    Variant { name: "team-256-subgroups", settings: Teams { workgroup: 256, subgroups: true } },
];

/// On a GPU, a row of up to this many elements gives the members of a 64-wide team at most eight quads each.
const MEDIUM_ROW: usize = 2048;

impl Teams {
    /// The variant for `rows` rows of `length` elements, for this kind of `work`.
    pub fn for_rows(planner: &mut Planner<'_>, work: Work, rows: usize, length: usize, dtype: DType) -> Self {
        Self::choose(planner, Class::new(work, &[rows, length], dtype), length > MEDIUM_ROW)
    }

    /// The variant for any work down `columns` columns of `length` elements.
    pub fn for_columns(planner: &mut Planner<'_>, columns: usize, length: usize, dtype: DType) -> Self {
        Self::choose(planner, Class::new(Work::ColumnSum, &[length, columns], dtype), false)
    }

    fn choose(planner: &mut Planner<'_>, class: Class, long_rows: bool) -> Self {
        let capabilities = planner.capabilities;
        let defaults = capabilities.heuristics().teams[usize::from(long_rows)];
        let usable = |teams: &Self| {
            capabilities.suits_workgroup(teams.workgroup) && (!teams.subgroups || capabilities.subgroups.is_some())
        };
        *planner.choose(class, VARIANTS, usable, defaults)
    }

    /// Teams of one invocation.
    pub fn alone(self) -> Team {
        Team { size: 1, teams: self }
    }

    /// The team for rows of `quads` quads. Short rows share a workgroup, so that few invocations are idle.
    pub fn sharing(self, quads: usize) -> Team {
        let size = match quads {
            0..=4 => 1,
            5..=32 => self.workgroup.min(8),
            _ => self.workgroup,
        };
        Team { size, teams: self }
    }
}

/// The invocations that share a row.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub size: usize,
    teams: Teams,
}

impl Team {
    /// Starts a dispatch of `kernel`, with the constants that common/team.wgsl reads.
    pub fn step<'p, 'a>(self, planner: &'p mut Planner<'a>, kernel: &'static str) -> Step<'p, 'a> {
        let Teams { workgroup, subgroups } = self.teams;
        let form = match planner.capabilities.subgroups.filter(|_| subgroups && self.size == workgroup) {
            _ if self.size == 1 => "alone",
            Some(_) if planner.capabilities.is_one_subgroup(workgroup) => "subgroup",
            Some(_) => "subgroups",
            None => "memory",
        };
        planner.step(kernel).constant("WORKGROUP", workgroup).constant("TEAM", self.size).constant("TEAM_FORM", form)
    }

    /// Whether the team is a workgroup that a processor runs as one vector.
    pub fn is_one_vector(self) -> bool {
        (self.size, self.teams.workgroup) == (CPU_LANES, CPU_LANES)
    }

    /// The workgroups that hold `teams` of these teams.
    pub fn groups(self, teams: usize) -> usize {
        teams.div_ceil(self.teams.workgroup / self.size)
    }
}
