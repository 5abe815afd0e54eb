//! The dispatches of a product whose operands fit their bindings.

use super::fitted::Fitted;
use super::kernels::small;
use super::narrow::CHUNK;
use super::product::Product;
use crate::plan::{Operand, Planner, Step};
use crate::runtime::Suspect;
use crate::{DType, Result};

pub fn product(planner: &mut Planner<'_>, kernel: &Fitted, product: &Product) -> Result<()> {
    let refitted = kernel.refit.map(|refit| refit(product, planner.capabilities));
    let kernel = refitted.as_ref().unwrap_or(kernel);
    let a_along_depth = kernel.a.along_depth.unwrap_or_else(|| product.a_along_depth());
    let b_along_depth = kernel.b.along_depth.unwrap_or_else(|| product.b_along_depth());
    let has_quads = product.has_quads(a_along_depth, b_along_depth);
    let takes_short_quads = kernel.takes_short_quads && product.b.dtype.is_float();
    let aligned = has_quads || (takes_short_quads && product.starts_on_quads(a_along_depth, b_along_depth));

    let norm = product.norm.as_ref().map(|norm| &norm.weight);
    let dtypes: Vec<_> = product.weights().chain([&product.a]).map(|operand| operand.dtype).collect();
    let trusts_subnormals = planner.trusts_subnormals(&dtypes);
    // Bytes are read as words, and each chunk has a quad of scales.
    let a_scales = product.chunk_scales.as_ref().map(|scales| scales.coarser(DType::F32, &product.a, CHUNK / 4));
    let a = if a_scales.is_some() { &product.a.coarser(DType::U32, &product.a, 4) } else { &product.a };
    let neighbour = |number: usize| product.neighbours.get(number).map(|neighbour| &neighbour.weight);
    // Blocks are read as quads even if `a` has none, since they would else be decoded value by value.
    let b_axis = product.row_axis() + usize::from(!b_along_depth);
    let blocks_have_quads = product.weights().all(|it| it.dtype.is_block() && it.has_quads_along(b_axis));
    let b_aligned = (aligned || blocks_have_quads) && kernel.b.in_quads && product.patches.is_none();
    let step = (start(planner, kernel))
        .constant("TRUSTS_SUBNORMALS", trusts_subnormals)
        .constant("A_ALONG_DEPTH", a_along_depth)
        .constant("B_ALONG_DEPTH", b_along_depth)
        .constant("B_IN_CHUNKS", product.b_in_chunks())
        .constant("DEPTH_IN_QUADS", has_quads && a_along_depth)
        .input("a", a, aligned && kernel.a.in_quads)
        .optional_input("a_scales", a_scales.as_ref(), true)
        .input("b", &product.b, b_aligned)
        .optional_input("c", product.c.as_ref(), b_aligned)
        .optional_input("b1", neighbour(0), b_aligned)
        .optional_input("b2", neighbour(1), b_aligned)
        .optional_input("norm", norm, aligned && norm.is_some_and(|norm| norm.has_quads_along(0)))
        .skipping(product.unused_bytes());
    // A gate leaves fewer than four columns to store.
    let stores_quads = aligned && kernel.stores_quads && product.c.is_none();
    finish(step, kernel, product, stores_quads, product.depth(), product.flops())
}

/// Whether the kernel may write the output itself. Packed values outside whole quads take atomics, and beside matrix
/// units naga makes invalid SPIR-V of those.
pub fn can_store(kernel: &Fitted, product: &Product) -> bool {
    let has_quads = product.has_quads(product.a_along_depth(), product.b_along_depth())
        && product.out.has_quads_along(product.row_axis() + 1);
    kernel.suspect != Some(Suspect::MatrixUnits) || product.out.dtype == DType::F32 || has_quads
}

/// Adds up `parts` partial sums for each output, and finishes it. They lie side by side in the rows of `partials`.
pub fn add_parts(planner: &mut Planner<'_>, product: &Product, partials: &Operand, parts: usize) -> Result<()> {
    let kernel = Fitted { shader: "matmul/split_k", ..small::fitted() };
    let step = start(planner, &kernel).constant("DEPTH_IN_QUADS", false).input("partials", partials, false);
    finish(step, &kernel, &Product { patches: None, ..product.clone() }, false, parts, partials.len() as f64)
}

fn start<'p, 'a>(planner: &'p mut Planner<'a>, kernel: &Fitted) -> Step<'p, 'a> {
    (planner.step(kernel.shader))
        .constant("WORKGROUP", kernel.workgroup)
        .constant("TILE_ROWS", kernel.tile.rows)
        .constant("TILE_COLUMNS", kernel.tile.columns)
        .constants(&kernel.constants)
}

/// Adds the epilogue's tensors and the parameters of shaders/matmul/product.wgsl, and launches the step.
fn finish(step: Step<'_, '_>, kernel: &Fitted, product: &Product, quads: bool, depth: usize, flops: f64) -> Result<()> {
    let (axis, tile_count) = (product.row_axis(), kernel.tile.count_in(product));
    let aligned = |operand: &Operand| quads && operand.has_quads_along(axis + 1);
    let mut tiles = product.out.shape.clone();
    tiles[axis] = product.rows().div_ceil(kernel.tile.rows);
    tiles[axis + 1] = product.columns().div_ceil(kernel.tile.columns);
    // Neighbouring workgroups then share their part of the larger operand, which finds it in a cache.
    let rows_first = kernel.tiles_a_workgroup == 1 && product.rows() <= 4 * product.columns();
    if rows_first {
        tiles.swap(axis, axis + 1);
    }

    let (gate, bias, residual) = (product.gate.as_ref(), product.bias.as_ref(), product.residual.as_ref());
    let first_column = |number: usize| product.neighbours.get(number).map_or(0, |neighbour| neighbour.first_column);
    let step = (step.constant("activation", product.epilogue.clone()))
        .optional_input("ids", product.routing.as_ref().map(|routing| &routing.ids), false)
        .optional_input("row_scales", product.row_scales.as_ref(), false)
        .optional_input("gate", gate, gate.is_some_and(aligned))
        .optional_input("bias", bias, bias.is_some_and(aligned))
        .optional_input("residual", residual, residual.is_some_and(aligned))
        .output("out", &product.out, aligned(&product.out))
        .shape("tiles", &tiles)
        .u32("tile_count", tile_count)
        .u32("rows_first", rows_first.into())
        .u32("rows", product.rows())
        .u32("columns", product.columns())
        .u32("depth", depth)
        .f32("alpha", product.alpha)
        .f32("epsilon", product.norm.as_ref().map_or(0.0, |norm| norm.epsilon))
        .u32("b1_first_column", first_column(0))
        .u32("b2_first_column", first_column(1))
        .u32("expert_axis", axis + 1)
        .u32("first_expert", product.routing.as_ref().map_or(0, |routing| routing.first_expert))
        .u32("experts", product.routing.as_ref().map_or(0, |_| product.b.shape[0]))
        .scalars(product.epilogue.scalar_count());
    product
        .patches
        .iter()
        .fold(step, |step, patches| patches.describe(step))
        .launch(tile_count.div_ceil(kernel.tiles_a_workgroup), flops)
}
