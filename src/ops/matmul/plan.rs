//! Cutting a product into pieces that fit their bindings, and splitting its depth.

use std::slice::from_ref;

use super::aligning::{aligned, repays_aligning};
use super::fitted::Fitted;
use super::kernels::small;
use super::launch;
use super::product::Product;
use crate::plan::{Cut, Operand, Planner};
use crate::runtime::Capabilities;
use crate::tensor::{Dims, Layout, MAX_RANK};
use crate::{DType, Error, Result};

/// The most depth for one workgroup, which keeps every kernel within [`Capabilities::MAX_ITERATIONS`].
const MAX_DEPTH: usize = 32 << 10;

/// Below this many of a kernel's least parts, splitting costs more than the idle device does.
const SPLIT_FROM: usize = 8;

/// The fewest columns in a strip.
const MIN_STRIP: usize = 4;

/// A processor's prefetcher follows a run of memory up to the end of a page.
const PAGE_BYTES: u64 = 4096;

/// The most partial sums to hold at once, in elements.
const MAX_PARTIALS: usize = 16 << 20;

/// Plans a product whose sums are all zero.
pub fn without_depth(planner: &mut Planner<'_>, product: &Product) -> Result<()> {
    in_parts(planner, &small::fitted(), product, 1)
}

/// Plans a product with no norm and no `c`, whose `a` is in the form that `kernel` takes.
pub fn with_kernel(planner: &mut Planner<'_>, kernel: &Fitted, mut product: Product) -> Result<()> {
    planner.scoped(|planner| {
        if kernel.takes_short_quads && repays_aligning(&product) {
            (product.a, product.b) = (aligned(planner, &product.a)?, aligned(planner, &product.b)?);
        }
        match part_depth(kernel, &product, planner.capabilities) {
            part if part >= product.depth() && launch::can_store(kernel, &product) => {
                in_pieces(planner, kernel, &product)
            }
            part => in_parts(planner, kernel, &product, part),
        }
    })
}

/// The depth for one workgroup: less than all of it if the output alone would leave the device idle, or if a
/// binding or an invocation cannot take it all.
pub fn part_depth(kernel: &Fitted, product: &Product, capabilities: &Capabilities) -> usize {
    let (depth, axis) = (product.depth(), product.row_axis());
    let idle_ratio = kernel.idle_ratio(product, capabilities);
    // A step of decoding is bound by its dispatches, and splitting takes the norm and the gate out of the kernel too. Only
    // an idle device repays that, and for one row only a very idle one.
    let least_ratio =
        if product.is_layer() || kernel.takes_neighbours { 8usize.div_ceil(product.rows().min(4)) } else { 1 };
    let wanted = if depth >= SPLIT_FROM * kernel.least_part && idle_ratio >= least_ratio { idle_ratio } else { 1 };
    let parts = wanted.max(depth.div_ceil(MAX_DEPTH));
    // The taps of a channel stay together, and so do quads where that costs little.
    let (taps, run) = (product.taps(), product.channel_run());
    let least_part = kernel.least_part.max(product.b.dtype.block_values());
    let granule = taps * (least_part / taps).next_power_of_two().max(run).max(kernel.depth_step);
    let mut part = if parts > 1 { depth.div_ceil(parts).next_multiple_of(granule) } else { depth };

    // The other axes can be cut later, but only splitting helps where the depth is what makes an operand too large.
    for (operand, axis, depths_an_index) in [(&product.a, axis + 1, 1), (&product.b, axis, taps)] {
        let stride = operand.strides[axis];
        let is_outer = |(_, (size, other)): &(usize, (usize, usize))| *size > 1 && *other > stride;
        let inner: Dims = operand.axes().enumerate().filter(|axis| !is_outer(axis)).map(|axis| axis.0).collect();
        let slice =
            |part: usize| operand.view(operand.narrow(axis, 0, part.min(depth) / depths_an_index).select(&inner));
        while part > taps * run && !slice(part).fits(capabilities) {
            part = taps * Cut::halving(axis, part / taps, run).halves()[0].1;
        }
    }
    part
}

/// Plans a product over its whole depth, cut along the other axes until its operands fit their bindings.
pub fn in_pieces(planner: &mut Planner<'_>, kernel: &Fitted, product: &Product) -> Result<()> {
    let axis = product.row_axis();
    // Each operand comes with the axes that stay whole. Any column of patches may reach any pixel.
    let last_axes = [axis, axis + 1];
    let results = product.result_shaped().map(|operand| (operand, &[][..]));
    let weights = product.weights().map(|weight| (weight, &last_axes[..=usize::from(product.patches.is_some())]));
    if product.routing.is_some() && product.b.shape[0] > 1 && !product.weights().all(|it| it.fits(planner.capabilities))
    {
        return product.by_experts().iter().try_for_each(|half| in_pieces(planner, kernel, half));
    }
    for (operand, whole) in std::iter::once((&product.a, &last_axes[1..])).chain(weights).chain(results) {
        if let Some(Cut { axis, .. }) = planner.find_cut(from_ref(operand), whole)? {
            return halves(product, axis).iter().try_for_each(|half| in_pieces(planner, kernel, half));
        }
    }
    let (tile, columns) = (kernel.tile, product.columns());
    let streams_weights = kernel.reads_in_strips && axis == 0 && product.rows() <= tile.rows && product.b_along_depth();
    let has_short_columns = product.b.dtype.bytes_for(product.depth()) <= PAGE_BYTES;
    if !streams_weights || !has_short_columns || columns < MIN_STRIP * tile.columns {
        return launch::product(planner, kernel, product);
    }
    // A processor prefetches only along long runs. In strips, each workgroup reads on from where the last one stopped.
    let whole = columns - columns % tile.columns;
    launch::product(planner, kernel, &product.narrow(1, 0, whole).in_strips(tile.columns))?;
    if whole == columns { Ok(()) } else { launch::product(planner, kernel, &product.narrow(1, whole, columns - whole)) }
}

/// Plans a product as partial sums over each `part` of its depth, which a second kernel adds up.
fn in_parts(planner: &mut Planner<'_>, kernel: &Fitted, product: &Product, part: usize) -> Result<()> {
    let (axis, columns) = (product.row_axis(), product.columns());
    let parts = product.depth().div_ceil(part);
    if parts > Capabilities::MAX_ITERATIONS {
        let (what, limit) = (format!("a matmul of depth {}", product.depth()), "the most parts of a split depth");
        return Err(Error::LimitExceeded {
            what,
            requested: parts as u128,
            limit,
            permitted: Capabilities::MAX_ITERATIONS as u64,
        });
    }
    let most_partials = MAX_PARTIALS.min(planner.capabilities.max_binding_bytes as usize / 16 * 4);
    let too_many = product.out.len().saturating_mul(parts) > most_partials;
    let results: Vec<_> = product.result_shaped().cloned().collect();
    let cut = planner.find_cut(&results, &[])?.map(|cut| cut.axis);
    if let Some(axis) = cut.or_else(|| product.out.shape.iter().position(|&size| too_many && size > 1)) {
        return halves(product, axis).iter().try_for_each(|half| in_parts(planner, kernel, half, part));
    }

    planner.scoped(|planner| {
        let mut shape = product.out.shape.clone();
        shape[axis + 1] *= parts;
        let partials = planner.scratch(&shape, DType::F32);
        let partial = |number: usize| {
            let out = partials.view(partials.narrow(axis + 1, number * columns, columns));
            product.partial(number * part, part.min(product.depth() - number * part), out)
        };
        // The full parts run together, as one more batch axis, if there is room for one.
        let together = if product.out.rank() < MAX_RANK { product.depth() / part } else { 0 };
        if together > 0 {
            let mut first = partial(0);
            let steps = [part * first.a.strides[axis + 1], part / product.taps() * first.b.strides[axis], columns];
            for (operand, step) in [&mut first.a, &mut first.b, &mut first.out].into_iter().zip(steps) {
                *operand = repeated(operand, axis, together, step);
            }
            first.routing.iter_mut().for_each(|routing| routing.ids = repeated(&routing.ids, axis, together, 0));
            in_pieces(planner, kernel, &first)?;
        }
        (together..parts).try_for_each(|number| in_pieces(planner, kernel, &partial(number)))?;
        launch::add_parts(planner, product, &partials, parts)
    })
}

fn halves(product: &Product, axis: usize) -> [Product; 2] {
    Cut::halving(axis, product.out.shape[axis], 1).halves().map(|(start, len)| product.narrow(axis, start, len))
}

/// `operand` with a new axis of `count` indices, `step` elements apart.
fn repeated(operand: &Operand, axis: usize, count: usize, step: usize) -> Operand {
    let mut layout: Layout = operand.unsqueeze(axis);
    (layout.shape[axis], layout.strides[axis]) = (count, step);
    operand.view(layout)
}
