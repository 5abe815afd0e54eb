//! Planning a rotary embedding over any views.

use super::RopeLayout;
use crate::Result;
use crate::ops::copy;
use crate::plan::{Operand, Planner};
use crate::tensor::Dims;

pub const FLOPS_PER_PAIR: f64 = 6.0;

const WORKGROUP: usize = 64;

/// Plans the rotation of `x` into `out`. The tables have their shape, but for a last axis that counts pairs.
pub fn plan(planner: &mut Planner<'_>, layout: RopeLayout, [x, cos, sin]: [Operand; 3], out: &Operand) -> Result<()> {
    let last = out.rank() - 1;
    let (size, rotated) = (out.shape[last], 2 * cos.shape[last]);
    let columns = |operand: &Operand, start, len| operand.view(operand.narrow(last, start, len));
    if rotated < size {
        copy::plan(planner, &columns(&x, rotated, size - rotated), &columns(out, rotated, size - rotated))?;
    }
    if rotated == 0 {
        return Ok(());
    }
    let [x, cos, sin] = [columns(&x, 0, rotated), cos, sin].map(|input| with_bindable_rows(planner, input));
    // An axis of size 1 would cost each invocation a division.
    let axes: Dims = (0..last).filter(|&axis| out.shape[axis] > 1).chain([last]).collect();
    let operands = [x?, cos?, sin?, columns(out, 0, rotated)].map(|operand| operand.view(operand.select(&axes)));
    planner.in_pieces(&operands, &[axes.len() - 1], |planner, piece, _| {
        step(planner, layout, [&piece[1], &piece[2]], &[(&piece[0], &piece[3])])
    })
}

/// Plans the rotation of queries and keys, and a copy of values, each `[batch, heads, tokens, d]` and given with its
/// destination. The tables broadcast to both queries and keys.
pub fn plan_with_values(
    planner: &mut Planner<'_>,
    layout: RopeLayout,
    tables: [&Operand; 2],
    parts: [(&Operand, &Operand); 3],
    share_a_buffer: bool,
) -> Result<()> {
    let pairs = tables[0].shape[tables[0].rank() - 1];
    let tables_for = |x: &Operand| tables.map(|table| table.broadcast(&[x.shape[0], x.shape[1], x.shape[2], pairs]));
    let suits = |x: &Operand| x.shape[3] == 2 * pairs && !x.is_empty() && x.fits(planner.capabilities);
    if !share_a_buffer && parts.iter().all(|(x, out)| suits(x) && suits(out)) {
        let [cos, sin] = tables_for(parts[0].0);
        if cos.fits(planner.capabilities) && sin.fits(planner.capabilities) {
            return step(planner, layout, [&cos, &sin], &parts);
        }
    }
    let [queries, keys, (values, values_out)] = parts;
    for (x, out) in [queries, keys].into_iter().filter(|(x, _)| !x.is_empty()) {
        let [cos, sin] = tables_for(x);
        plan(planner, layout, [x.clone(), cos, sin], out)?;
    }
    if values.is_empty() { Ok(()) } else { copy::plan(planner, values, values_out) }
}

/// `input`, or a row-major copy if it is too large to bind and its rows, which are never cut, are spread over it.
fn with_bindable_rows(planner: &mut Planner<'_>, input: Operand) -> Result<Operand> {
    if input.fits(planner.capabilities) || input.strides[input.rank() - 1] <= 1 {
        return Ok(input);
    }
    let distinct = input.view(input.distinct());
    let dense = planner.scratch(&distinct.shape, input.dtype);
    copy::plan(planner, &distinct, &dense)?;
    Ok(dense.broadcast(&input.shape))
}

/// One dispatch over `parts`, which are an input and its output each: one, or queries, keys and values.
fn step(
    planner: &mut Planner<'_>,
    layout: RopeLayout,
    [cos, sin]: [&Operand; 2],
    parts: &[(&Operand, &Operand)],
) -> Result<()> {
    let last = cos.rank() - 1;
    let pairs = cos.shape[last];
    let mut grid = cos.shape.clone();
    grid[last] = pairs.div_ceil(4);
    let (mut first_heads, mut rotated) = ([0; 2], cos.len());
    if let [(queries, _), (keys, _), _] = parts {
        first_heads = [queries.shape[1], queries.shape[1] + keys.shape[1]];
        grid[1] += 2 * keys.shape[1];
        rotated += keys.len() / 2;
    }
    let count: usize = grid.iter().product();
    let aligned = |operand: &Operand| pairs.is_multiple_of(4) && operand.has_quads_along(last);

    let mut step = (planner.step("rope/rotate"))
        .constant("WORKGROUP", WORKGROUP)
        .constant("INTERLEAVED", layout == RopeLayout::Interleaved);
    for (name, (input, _)) in ["x", "k", "v"].into_iter().zip(parts) {
        step = step.input(name, input, aligned(input));
    }
    step = step.input("cosines", cos, aligned(cos)).input("sines", sin, aligned(sin));
    for (name, (_, output)) in ["out", "k_out", "v_out"].into_iter().zip(parts) {
        step = step.output(name, output, aligned(output));
    }
    step.shape("grid", &grid)
        .u32("count", count)
        .u32("pairs", pairs)
        .u32("first_key", first_heads[0])
        .u32("first_value", first_heads[1])
        .launch(count.div_ceil(WORKGROUP), FLOPS_PER_PAIR * rotated as f64)
}
