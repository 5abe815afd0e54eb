//! Planning an elementwise function over any views.

use crate::Result;
use crate::ops::copy;
use crate::plan::rows::narrowed;
use crate::plan::{Operand, Planner, Variant, merge_axes};
use crate::runtime::{Class, Formula, Work};
use crate::tensor::Layout;

/// From this length, a row that does not end on a quad is worth a second dispatch for its last elements.
const LONG_ROW: usize = 16 << 10;

/// From this length, a row may have workgroups to itself.
const STRETCH_ROW: usize = 512;

/// Below this length, a last quad that is partly empty wastes much of a row's work.
const SHORT_ROW: usize = 16;

const JOINED_ROWS: usize = 1024;

#[derive(Clone, Copy, Debug)]
struct Settings {
    workgroup: usize,
    /// The quads that an invocation owns. Above 1, a workgroup keeps to one row.
    steps: usize,
}

const VARIANTS: &[Variant<Settings>] = &[
    Variant { name: "map-128x1", settings: Settings { workgroup: 128, steps: 1 } },
    Variant { name: "map-64x4", settings: Settings { workgroup: 64, steps: 4 } },
    Variant { name: "map-8x128", settings: Settings { workgroup: 8, steps: 128 } },
];

/// The names of a kernel's tensors. Every device can bind that many.
const INPUTS: [&str; MAX_TENSORS] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const OUTPUTS: [&str; MAX_TENSORS] = ["out", "out1", "out2", "out3", "out4", "out5", "out6", "out7"];
pub const MAX_TENSORS: usize = 8;

/// A formula, and how many of the operands that it is planned on are its outputs. Those come first.
#[derive(Clone, Copy)]
struct Function<'a> {
    formula: &'a Formula,
    outputs: usize,
}

/// Plans `outputs = formula(inputs)`, for operands of one shape. Outputs that are updated follow the inputs as arguments.
pub fn plan(planner: &mut Planner<'_>, formula: &Formula, inputs: &[Operand], outputs: &[Operand]) -> Result<()> {
    let function = Function { formula, outputs: outputs.len() };
    // In the output's stored order, neighbouring invocations write neighbouring elements.
    let order = outputs[0].stored_order();
    let operands = outputs.iter().chain(inputs);
    let mut operands: Vec<_> = operands.map(|operand| operand.view(operand.select(&order))).collect();
    merge_axes(operands.iter_mut().map(|operand| &mut operand.layout));

    match repays_joining(&operands) {
        true => with_rows_joined(planner, function, &operands),
        false => in_pieces(planner, function, &operands),
    }
}

/// Whether the operands are many rows that leave their quads partly empty, kept apart only by a broadcast row.
fn repays_joining(operands: &[Operand]) -> bool {
    let [rows, columns] = operands[0].shape[..] else { return false };
    let is_ragged = columns < SHORT_ROW && !columns.is_multiple_of(4);
    is_ragged && rows >= 16 * JOINED_ROWS && operands.iter().all(|x| x.is_contiguous() || x.strides[0] == 0)
}

/// Repeats each broadcast row, so that [`JOINED_ROWS`] rows of every operand are one long row.
fn with_rows_joined(planner: &mut Planner<'_>, function: Function<'_>, operands: &[Operand]) -> Result<()> {
    let (rows, columns) = (operands[0].shape[0], operands[0].shape[1]);
    let (shape, rest) = ([rows / JOINED_ROWS, JOINED_ROWS * columns], rows % JOINED_ROWS);
    planner.scoped(|planner| {
        let mut joined = Vec::new();
        for x in operands {
            let mut first = x.view(x.narrow(0, 0, JOINED_ROWS));
            if !x.is_contiguous() {
                first = copy::dense(planner, &first)?;
            }
            let strides = [x.strides[0] * JOINED_ROWS, 1];
            joined.push(first.view(Layout {
                shape: shape[..].into(),
                strides: strides[..].into(),
                offset: first.offset,
            }));
        }
        in_pieces(planner, function, &joined)
    })?;
    if rest == 0 { Ok(()) } else { in_pieces(planner, function, &narrowed(operands, 0, (rows - rest, rest))) }
}

fn in_pieces(planner: &mut Planner<'_>, function: Function<'_>, operands: &[Operand]) -> Result<()> {
    planner.in_pieces(operands, &[], |planner, piece, _| {
        let last = piece[0].rank() - 1;
        let (columns, tail) = (piece[0].shape[last], piece[0].shape[last] % 4);
        if columns < LONG_ROW || tail == 0 {
            return step(planner, function, piece);
        }
        [(0, columns - tail), (columns - tail, tail)]
            .into_iter()
            .try_for_each(|(start, len)| step(planner, function, &narrowed(piece, last, (start, len))))
    })
}

fn choose(planner: &mut Planner<'_>, out: &Operand) -> Settings {
    if out.shape[out.rank() - 1] < STRETCH_ROW {
        return VARIANTS[0].settings;
    }
    let capabilities = planner.capabilities;
    // Every function waits on memory, so a sum of as many bytes stands for them all.
    let class = Class::new(Work::Add, &[1, out.len()], out.float_of_same_width());
    let usable = |settings: &Settings| capabilities.suits_workgroup(settings.workgroup);
    *planner.choose(class, VARIANTS, usable, capabilities.heuristics().elementwise)
}

fn step(planner: &mut Planner<'_>, function: Function<'_>, operands: &[Operand]) -> Result<()> {
    let (out, formula) = (&operands[0], function.formula);
    let Settings { workgroup, steps } = choose(planner, out);
    let last = out.rank() - 1;
    let mut grid = out.shape.clone();
    grid[last] = grid[last].div_ceil(if steps == 1 { 4 } else { 4 * workgroup * steps });
    let count: usize = grid.iter().product();
    let groups = if steps == 1 { count.div_ceil(workgroup) } else { count };

    let wide = steps > 1 && planner.capabilities.prefers_wide_loads();
    let mut step = (planner.step("elementwise/map"))
        .constant("WORKGROUP", workgroup)
        .constant("STEPS", steps)
        .constant("WIDE", wide)
        .constant("WIDE_STORES", wide)
        .constant("IS_CAST", formula.is_conversion())
        .constant("apply", formula.clone());
    let (outputs, inputs) = operands.split_at(function.outputs);
    for (name, input) in INPUTS.into_iter().zip(inputs) {
        step = step.input(name, input, input.has_quads_along(last));
    }
    for (name, output) in OUTPUTS.into_iter().zip(outputs) {
        step = step.output(name, output, output.has_quads_along(last));
    }
    step.shape("grid", &grid)
        .u32("count", count)
        .u32("columns", out.shape[last])
        .scalars(formula.scalar_count())
        .launch(groups, formula.flops() * out.len() as f64)
}
