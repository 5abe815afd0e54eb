//! The dispatches of a product whose operands fit their bindings.

use super::product::Product;
use super::run::Run;
use super::variants::{Block, QUADS_WORKGROUP, Tiling};
use crate::plan::{Operand, Planner, Step};
use crate::{DType, Result};

pub fn product(planner: &mut Planner<'_>, tiling: Tiling, product: &Product) -> Result<()> {
    let (capabilities, tiling) = (planner.capabilities, tiling.for_piece(product));
    let (a_along_depth, b_along_depth) = match tiling {
        Tiling::Teams { .. } | Tiling::Stream => (true, true),
        Tiling::Small => (true, false),
        // A quad across the rows would reach into other tiles.
        _ if tiling.tile().rows < 4 => (true, product.b_along_depth()),
        _ => (product.a_along_depth(), product.b_along_depth()),
    };
    let has_quads = product.has_quads(a_along_depth, b_along_depth);
    let takes_short_quads = tiling.is_for_software() && product.b.dtype.is_float();
    let aligned = has_quads || (takes_short_quads && product.starts_on_quads(a_along_depth, b_along_depth));

    let step = match tiling {
        Tiling::Tiled { tile, each } => (tile_constants(planner.step("matmul/tiled"), tile))
            .constant("ROWS", each.rows)
            .constant("COLUMNS", each.columns)
            .constant("DEPTH", Tiling::staged_depth(product)),
        Tiling::MatrixUnits { tile, job_columns } => (tile_constants(planner.step("matmul/matrix_units"), tile))
            .constant("JOB_COLUMNS", job_columns)
            .constant("FRAGMENT", capabilities.matrix_tile.unwrap_or(8) as usize),
        Tiling::Direct { each, .. } => (planner.step("matmul/direct"))
            .constant("ROWS", each.rows)
            .constant("COLUMNS", each.columns)
            .constant("DEPTH_IN_QUADS", has_quads && a_along_depth)
            .constant("WIDE", tiling.is_for_software() && capabilities.int64)
            .constant("TOUCHES", tiling.is_for_software() && capabilities.workarounds.prefetch_gathers),
        Tiling::Teams { team, each, .. } => planner
            .step("matmul/teams")
            .constant("ROWS", each.rows)
            .constant("COLUMNS", each.columns)
            .constant("TEAM", team),
        Tiling::Stream => {
            let run = Run::of(product.b.dtype);
            (tile_constants(planner.step("matmul/stream"), tiling.tile()))
                .constant("STRETCH", run.stretch(product).expect("`for_piece` keeps the kernel only if there is one"))
                .constant("RUN", run.values)
                .constant("RUN_WORDS", run.words)
                .constant("WIDE", true)
                .constant("TOUCHES", capabilities.workarounds.prefetch_gathers)
        }
        Tiling::Small => planner.step("matmul/small"),
    };
    let is_small = matches!(tiling, Tiling::Small);
    let weights_aligned = aligned && !matches!(tiling, Tiling::Stream);
    let norm = product.norm.as_ref().map(|norm| &norm.weight);
    let step = (step.constant("WORKGROUP", tiling.workgroup(capabilities)))
        .constant("A_ALONG_DEPTH", a_along_depth)
        .constant("B_ALONG_DEPTH", b_along_depth)
        .constant("B_IN_CHUNKS", product.b_in_chunks())
        .input("a", &product.a, aligned && !is_small)
        .input("b", &product.b, weights_aligned)
        .optional_input("c", product.c.as_ref(), weights_aligned)
        .optional_input("norm", norm, aligned && norm.is_some_and(|norm| norm.has_quads_along(0)));
    // A team, or a gate, leaves fewer than four columns to store.
    let stores_quads = aligned && !matches!(tiling, Tiling::Teams { .. }) && product.c.is_none();
    let groups = tiling.tile_count(product).div_ceil(if is_small { QUADS_WORKGROUP } else { 1 });
    epilogue(step, product, tiling, stores_quads, product.depth()).launch(groups, product.flops())
}

/// Whether the kernel may write the output itself. Packed values outside whole quads take atomics, and beside matrix
/// units naga makes invalid SPIR-V of those.
pub fn can_store(tiling: Tiling, product: &Product) -> bool {
    let has_quads = product.has_quads(product.a_along_depth(), product.b_along_depth())
        && product.out.has_quads_along(product.row_axis() + 1);
    !matches!(tiling, Tiling::MatrixUnits { .. }) || product.out.dtype == DType::F32 || has_quads
}

/// Adds up `parts` partial sums for each output, and finishes it. They lie side by side in the rows of `partials`.
pub fn merge(planner: &mut Planner<'_>, product: &Product, partials: &Operand, parts: usize) -> Result<()> {
    let step = planner.step("matmul/merge").constant("WORKGROUP", QUADS_WORKGROUP).input("b", partials, false);
    let groups = Tiling::Small.tile_count(product).div_ceil(QUADS_WORKGROUP);
    epilogue(step, product, Tiling::Small, false, parts).launch(groups, partials.len() as f64)
}

fn tile_constants<'p, 'a>(step: Step<'p, 'a>, tile: Block) -> Step<'p, 'a> {
    step.constant("TILE_ROWS", tile.rows).constant("TILE_COLUMNS", tile.columns)
}

/// Adds what follows `a` and `b` in shaders/matmul/product.wgsl.
fn epilogue<'p, 'a>(step: Step<'p, 'a>, product: &Product, tiling: Tiling, quads: bool, depth: usize) -> Step<'p, 'a> {
    let axis = product.row_axis();
    let aligned = |operand: &Operand| quads && operand.has_quads_along(axis + 1);
    let mut tiles = product.out.shape.clone();
    tiles[axis] = product.rows().div_ceil(tiling.tile().rows);
    tiles[axis + 1] = product.columns().div_ceil(tiling.tile().columns);
    // Neighbouring workgroups then share their part of the larger operand, which finds it in a cache.
    let rows_first = !matches!(tiling, Tiling::Small) && product.rows() <= 4 * product.columns();
    if rows_first {
        tiles.swap(axis, axis + 1);
    }

    let (bias, residual) = (product.bias.as_ref(), product.residual.as_ref());
    (product.activation.iter().fold(step, |step, activation| step.constant("ACTIVATION", activation.function().name)))
        .optional_input("bias", bias, bias.is_some_and(aligned))
        .optional_input("residual", residual, residual.is_some_and(aligned))
        .output("out", &product.out, aligned(&product.out))
        .shape("tiles", &tiles)
        .u32("tile_count", tiling.tile_count(product))
        .u32("rows_first", rows_first.into())
        .u32("rows", product.rows())
        .u32("columns", product.columns())
        .u32("depth", depth)
        .f32("alpha", product.alpha)
        .f32("epsilon", product.norm.as_ref().map_or(0.0, |norm| norm.epsilon))
}
