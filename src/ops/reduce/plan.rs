//! Planning a reduction: one dispatch where that fills the device, and else a tree of partial states.

use super::Statistic;
use crate::plan::rows::{RowLayout, Team, Teams, narrowed, starts_on_quads};
use crate::plan::{Operand, Planner, merge_axes};
use crate::runtime::Work;
use crate::tensor::{Dims, Layout};
use crate::{DType, Result};

/// The most quads that one invocation folds in a row. It bounds both its loops and the rounding of a serial sum.
const MAX_QUADS: usize = 1024;

/// Up to this length, four neighbouring rows lie within a 128-byte line.
const SHORT_ROW: usize = 8;

/// What a dispatch reads or writes: elements or results, or states in an operand for each field.
#[derive(Clone)]
pub struct Planes {
    pub operands: Vec<Operand>,
    are_states: bool,
}

impl Planes {
    pub fn values(operand: &Operand) -> Self {
        Self::results(vec![operand.clone()])
    }

    /// The `operands` have one layout.
    pub fn results(operands: Vec<Operand>) -> Self {
        Self { operands, are_states: false }
    }

    /// Scratch for the states of `statistic` over elements of `dtype`.
    pub fn states(planner: &mut Planner<'_>, statistic: Statistic, dtype: DType, shape: &[usize]) -> Self {
        let operands = statistic.fields(dtype).iter().map(|&field| planner.scratch(shape, field)).collect();
        Self { operands, are_states: true }
    }

    fn first(&self) -> &Operand {
        &self.operands[0]
    }

    fn view(&self, layout: &Layout) -> Self {
        Self { operands: self.operands.iter().map(|operand| operand.view(layout.clone())).collect(), ..*self }
    }

    fn narrow(&self, axis: usize, range: (usize, usize)) -> Self {
        Self { operands: narrowed(&self.operands, axis, range), ..*self }
    }
}

/// Plans `target = statistic(x)`, where `target` has `x`'s rank and size 1 along the reduced axes. Without `teams`,
/// the variant is chosen here.
pub fn plan(
    planner: &mut Planner<'_>,
    statistic: Statistic,
    teams: Option<Teams>,
    x: &Operand,
    target: &Planes,
) -> Result<()> {
    let fold = Fold::new(&Planes::values(x), target, 0);
    let (outputs, length) = (target.first().len(), fold.reduced().iter().product());
    // A class is tuned on a sum, which takes no bytes or flags.
    let summed = if matches!(x.dtype, DType::Bool | DType::U8) { x.float_of_same_width() } else { x.dtype };
    let teams = teams.unwrap_or_else(|| match outputs {
        _ if fold.is_columns() => Teams::for_columns(planner, outputs, length, summed),
        1 => Teams::for_rows(planner, Work::Sum, 1, length, summed),
        _ => Teams::for_rows(planner, Work::RowSum, outputs, length, summed),
    });
    Tree { statistic, dtype: x.dtype, divisor: statistic.divisor(length), teams }.plan(planner, &fold)
}

/// One node of the tree. Its kept axes come first and its reduced axes last, each in stored order.
struct Fold {
    source: Planes,
    target: Planes,
    kept_rank: usize,
    /// The index of the source's first element along the axis of an argmax.
    first_index: usize,
}

impl Fold {
    fn new(source: &Planes, target: &Planes, first_index: usize) -> Self {
        let mut order = source.first().stored_order();
        order.sort_by_key(|&axis| target.first().shape[axis] == 1);
        let (mut from, mut to) = (source.first().select(&order), target.first().select(&order));
        // Broadcast along the reduced axes, the target keeps those from merging with kept ones.
        for axis in (0..to.rank()).filter(|&axis| target.first().shape[order[axis]] == 1) {
            (to.shape[axis], to.strides[axis]) = (from.shape[axis], 0);
        }
        merge_axes([&mut from, &mut to]);
        let kept_rank = to.strides.iter().take_while(|&&stride| stride != 0).count();
        to.shape[kept_rank..].fill(1);
        Self { source: source.view(&from), target: target.view(&to), kept_rank, first_index }
    }

    fn reduced(&self) -> &[usize] {
        &self.source.first().shape[self.kept_rank..]
    }

    /// Whether an invocation's quad is four outputs: where a kept axis is denser in memory than any reduced one, or
    /// where finding an output costs more than folding it.
    fn is_columns(&self) -> bool {
        let x = self.source.first();
        let is_denser = |kept: usize| (1..x.strides[x.rank() - 1]).contains(&x.strides[kept]);
        let is_short = self.reduced().iter().product::<usize>() <= SHORT_ROW;
        self.kept_rank.checked_sub(1).is_some_and(|kept| is_short || is_denser(kept))
    }
}

/// How one dispatch shares a fold out.
struct Grid {
    columns: bool,
    /// The fold's axes in the kernel's order, which has the axis of the quads last.
    order: Dims,
    /// The kernel's parameters of these names.
    kept: Dims,
    reduced: Dims,
    team: Team,
    parts: usize,
    part_size: usize,
}

impl Grid {
    fn new(planner: &Planner<'_>, fold: &Fold, teams: Teams) -> Self {
        let (x, columns) = (fold.source.first(), fold.is_columns());
        let mut order: Dims = (0..x.rank()).collect();
        if columns {
            order[fold.kept_rank - 1..].rotate_left(1);
        }
        let sizes = |kept: bool| -> Dims {
            let size = |&axis: &usize| if (axis < fold.kept_rank) == kept { x.shape[axis] } else { 1 };
            let mut sizes: Dims = order.iter().map(size).collect();
            sizes[x.rank() - 1] = sizes[x.rank() - 1].div_ceil(4);
            sizes
        };
        let (kept, reduced) = (sizes(true), sizes(false));
        let places: usize = reduced.iter().product();
        // Where the rows fill the device anyway, each member takes more, since combining costs more than a few loads.
        let (outputs, small) = (kept.iter().product::<usize>(), teams.sharing(places.div_ceil(4)));
        let team = match () {
            () if columns => teams.alone(),
            () if 2 * outputs * small.size >= planner.capabilities.invocations_to_fill() => small,
            () => teams.sharing(places),
        };

        let least_quads = planner.capabilities.heuristics().least_folded_quads;
        let to_fill = planner.capabilities.invocations_to_fill() / team.size / outputs;
        let parts = to_fill.min(places / (team.size * least_quads)).max(places.div_ceil(team.size * MAX_QUADS)).max(1);
        let part_size = places.div_ceil(parts).max(1).next_multiple_of(4 * team.size);
        Self { columns, order, kept, reduced, team, parts: places.div_ceil(part_size).max(1), part_size }
    }
}

/// What every node of the tree shares.
struct Tree {
    statistic: Statistic,
    dtype: DType,
    divisor: f32,
    teams: Teams,
}

impl Tree {
    fn plan(&self, planner: &mut Planner<'_>, fold: &Fold) -> Result<()> {
        let Fold { source, target, kept_rank, first_index } = fold;
        let (grid, last) = (Grid::new(planner, fold, self.teams), source.first().rank() - 1);
        let source_cut = planner.find_cut(&source.operands, &[])?;
        let reduced_cut = source_cut.filter(|cut| cut.axis >= *kept_rank);
        let parts = if reduced_cut.is_some() { 2 } else { grid.parts };

        // A cut between outputs is the cheaper kind, since its halves need no merging.
        let states_shape = target.first().shape_with_length(parts);
        let mut kept_cut = source_cut.filter(|cut| cut.axis < *kept_rank).or(planner.find_cut(&target.operands, &[])?);
        if kept_cut.is_none() && parts > 1 {
            kept_cut = planner.find_cut(&[Operand::words(&states_shape)], &[last])?;
        }
        if let Some(cut) = kept_cut {
            return cut.halves().into_iter().try_for_each(|half| {
                self.plan(
                    planner,
                    &Fold::new(&source.narrow(cut.axis, half), &target.narrow(cut.axis, half), *first_index),
                )
            });
        }
        if parts == 1 {
            return self.launch(planner, fold, &grid, target);
        }

        planner.scoped(|planner| {
            let states = Planes::states(planner, self.statistic, self.dtype, &states_shape);
            match reduced_cut {
                None => self.launch(planner, fold, &grid, &states)?,
                Some(cut) => {
                    for (part, half) in cut.halves().into_iter().enumerate() {
                        let (source, target) = (source.narrow(cut.axis, half), states.narrow(last, (part, 1)));
                        self.plan(planner, &Fold::new(&source, &target, first_index + half.0))?;
                    }
                }
            }
            self.plan(planner, &Fold::new(&states, target, 0))
        })
    }

    /// One dispatch that folds each of the grid's parts into `target`.
    fn launch(&self, planner: &mut Planner<'_>, fold: &Fold, grid: &Grid, target: &Planes) -> Result<()> {
        let source = fold.source.view(&fold.source.first().select(&grid.order));
        let target = target.view(&target.first().select(&grid.order));
        let (x, last) = (source.first(), grid.order.len() - 1);
        let (kept_count, reduced_count) = (grid.kept.iter().product(), grid.reduced.iter().product());
        let nested = fold.reduced().len() > 1;
        let whole_count = match x.length() {
            length if grid.columns || length.is_multiple_of(4) => reduced_count,
            length if !nested => length / 4,
            _ => 0,
        };
        let step_along_reduced = if fold.reduced().is_empty() { 0 } else { fold.source.first().strides[last] };
        let has_indices = matches!(self.statistic, Statistic::Argmax | Statistic::Argmin);

        // States are few, so they are not worth a second pipeline for when they happen to be aligned.
        let aligned = !source.are_states && starts_on_quads(x);
        let is_plain_run = aligned && x.dtype.block_bytes() == 4 && !nested && !grid.columns;
        let wide = is_plain_run && planner.capabilities.prefers_wide_loads();
        let prefetches = wide && planner.capabilities.workarounds.prefetch_gathers && grid.team.is_one_vector();

        let mut step = (grid.team.step(planner, "reduce/fold"))
            .constant("MONOID", self.statistic.monoid())
            .constant("STATISTIC", self.statistic.name())
            .constant("COLUMNS", grid.columns)
            .constant("NESTED", nested)
            .constant("WIDE", wide)
            .constant("PREFETCH", prefetches)
            .constant("FROM_STATES", source.are_states)
            .constant("TO_STATES", target.are_states);
        for (name, operand) in ["in0", "in1", "in2", "in3"].into_iter().zip(&source.operands) {
            step = step.input(name, operand, aligned);
        }
        for (name, operand) in ["out0", "out1", "out2", "out3"].into_iter().zip(&target.operands) {
            step = step.output(name, operand, grid.columns && !target.are_states && operand.has_quads_along(last));
        }
        step.shape("kept", &grid.kept)
            .shape("reduced", &grid.reduced)
            .u32("kept_count", kept_count)
            .u32("reduced_count", reduced_count)
            .u32("whole_count", whole_count)
            .u32("step", if x.is_empty() { 0 } else { step_along_reduced })
            .u32("columns", if x.is_empty() && !grid.columns { 0 } else { x.length() })
            .u32("parts", grid.parts)
            .u32("part_size", grid.part_size)
            .u32("first_index", if has_indices { fold.first_index } else { 0 })
            .f32("divisor", self.divisor)
            .launch(grid.team.groups(kept_count * grid.parts), self.statistic.flops() * x.len() as f64)
    }
}
