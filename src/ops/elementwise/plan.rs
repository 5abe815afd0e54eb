//! Planning an elementwise function over any views.

use crate::Result;
use crate::plan::{Operand, Planner, Variant, merge_axes};
use crate::runtime::Class;

/// From this length, a row that does not end on a quad is worth a second dispatch for its last elements.
const LONG_ROW: usize = 16 << 10;

/// From this length, a row may have workgroups to itself.
const STRETCH_ROW: usize = 512;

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

/// A function that shaders/elementwise/functions.wgsl defines.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    /// The bits of arguments that are the same for every element, in the type that the first input is decoded to.
    pub scalars: Option<[u32; 2]>,
    /// The arithmetic for one element.
    pub flops: f64,
}

impl Function {
    pub const fn new(name: &'static str, flops: f64) -> Self {
        Self { name, scalars: None, flops }
    }
}

/// Plans `out = function(inputs)`, for up to three inputs that have `out`'s shape.
pub fn plan(planner: &mut Planner<'_>, function: Function, inputs: &[Operand], out: &Operand) -> Result<()> {
    // In the output's stored order, neighbouring invocations write neighbouring elements.
    let order = out.stored_order();
    let operands = std::iter::once(out).chain(inputs);
    let mut operands: Vec<_> = operands.map(|operand| operand.view(operand.select(&order))).collect();
    merge_axes(operands.iter_mut().map(|operand| &mut operand.layout));

    planner.in_pieces(&operands, &[], |planner, piece, _| {
        let last = piece[0].rank() - 1;
        let (columns, tail) = (piece[0].shape[last], piece[0].shape[last] % 4);
        if columns < LONG_ROW || tail == 0 {
            return step(planner, function, piece);
        }
        [(0, columns - tail), (columns - tail, tail)].into_iter().try_for_each(|(start, len)| {
            let part: Vec<_> = piece.iter().map(|operand| operand.view(operand.narrow(last, start, len))).collect();
            step(planner, function, &part)
        })
    })
}

fn choose(planner: &mut Planner<'_>, out: &Operand) -> Settings {
    if out.shape[out.rank() - 1] < STRETCH_ROW {
        return VARIANTS[0].settings;
    }
    let capabilities = planner.capabilities;
    // Every function waits on memory, so a sum of as many bytes stands for them all.
    let class = Class::new("add", &[1, out.len()], &[out.float_of_same_width()]);
    let default = if capabilities.is_software() { "map-8x128" } else { "map-128x1" };
    let usable = |settings: &Settings| capabilities.suits_workgroup(settings.workgroup);
    *planner.choose(class, VARIANTS, usable, &[default, "map-64x4"])
}

/// One dispatch over `operands`: the output, and then the inputs.
fn step(planner: &mut Planner<'_>, function: Function, operands: &[Operand]) -> Result<()> {
    let (out, inputs) = (&operands[0], &operands[1..]);
    let Settings { workgroup, steps } = choose(planner, out);
    let last = out.rank() - 1;
    let mut grid = out.shape.clone();
    grid[last] = grid[last].div_ceil(if steps == 1 { 4 } else { 4 * workgroup * steps });
    let count: usize = grid.iter().product();
    let groups = if steps == 1 { count.div_ceil(workgroup) } else { count };

    let mut step = (planner.step("elementwise/map"))
        .constant("WORKGROUP", workgroup)
        .constant("STEPS", steps)
        .constant("FUNCTION", function.name)
        .constant("SCALARS", function.scalars.is_some());
    for (name, input) in ["a", "b", "c"].into_iter().zip(inputs) {
        step = step.input(name, input, input.has_quads_along(last));
    }
    let [first_scalar, second_scalar] = function.scalars.unwrap_or_default();
    step.output("out", out, out.has_quads_along(last))
        .shape("grid", &grid)
        .u32("count", count)
        .u32("columns", out.shape[last])
        .u32("first_scalar", first_scalar as usize)
        .u32("second_scalar", second_scalar as usize)
        .launch(groups, function.flops * out.len() as f64)
}
