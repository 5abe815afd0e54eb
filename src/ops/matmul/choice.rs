//! Which kernel runs a product.

use super::fitted::{Fit, Fitted};
use super::kernels::{self, cpu, gemv};
use super::product::{FEW_ROWS, Product};
use crate::plan::Planner;
use crate::runtime::{Capabilities, Class, Work};
use crate::{DType, Precision};

/// Up to this many rows, a GPU takes the kernel for decoding.
pub const GEMV_ROWS: usize = 8;

pub fn choose(planner: &mut Planner<'_>, product: &Product) -> Fitted {
    let device = planner.capabilities;
    let is_tiny = is_tiny(product, device);
    let mut defaults = Vec::from_iter(is_tiny.then_some("matmul-small"));
    let own_kernels = if device.is_software() {
        defaults.extend(cpu::defaults(product));
        cpu::ALL
    } else {
        defaults.extend(gpu_defaults(product, device));
        &[]
    };
    defaults.push("matmul-tiled-32");
    let variants = kernels::ALL.iter().chain(own_kernels).copied().flatten();
    let kernel = planner.choose_fitted(class(product), variants, |&fit| within_limits(fit, product, device), &defaults);
    kernel.suspect.into_iter().for_each(|suspect| planner.rely_on(suspect));
    kernel
}

/// Whether a tile would be mostly empty, or too shallow to repay staging.
fn is_tiny(product: &Product, device: &Capabilities) -> bool {
    let outputs = product.rows() * product.columns();
    // A batch that fills the device by itself gains nothing from sharing out the depth.
    let is_crowd = outputs <= 64 && product.out.len() >= 4 * device.invocations_to_fill();
    (outputs <= 256 && product.depth() <= if is_crowd { 1024 } else { 64 }) || product.depth() <= 2
}

fn within_limits(fit: Fit, product: &Product, device: &Capabilities) -> Option<Fitted> {
    fit(product, device).filter(|kernel| device.has_room_for(kernel.workgroup, kernel.workgroup_bytes))
}

/// The calls that share a best variant with `product`.
fn class(product: &Product) -> Class {
    let (a, b) = (product.a.dtype, product.b.dtype);
    let sizes = [product.batches(), product.rows(), product.columns(), product.depth()];
    let has_tiles = product.rows() > 4;
    let work = match (product.b_along_depth(), product.precision) {
        (_, Precision::Fast) if has_tiles => for_layer(product, [Work::Fast, Work::FastNormed, Work::FastGated]),
        (along_depth, _) if product.may_use_f16() && has_tiles && (along_depth || a != b || b == DType::F32) => {
            Work::Mixed
        }
        _ if product.batches() > 1 && !b.is_block() => return Class::new(Work::Batched, &sizes, b),
        (true, _) => for_layer(product, [Work::Linear, Work::Normed, Work::Gated]),
        (false, _) => Work::Matmul,
    };
    Class::new(work, &sizes[1..], b)
}

fn for_layer(product: &Product, [plain, normed, gated]: [Work; 3]) -> Work {
    match (&product.norm, &product.c) {
        (None, None) => plain,
        (_, None) => normed,
        (_, Some(_)) => gated,
    }
}

/// The variants to prefer, best first. Those that do not fit the product are passed over.
fn gpu_defaults(product: &Product, device: &Capabilities) -> Vec<&'static str> {
    let fitted = |name: &str| {
        let variant = kernels::ALL.iter().copied().flatten().find(|variant| variant.name == name)?;
        (variant.settings)(product, device)
    };
    let spans = product.depth() / gemv::span_values(product.b.dtype);
    let is_idle = || fitted("matmul-teams-1").is_some_and(|kernel| !kernel.fills_the_device(product, device));
    let names: &[_] = match product.rows() {
        ..=GEMV_ROWS if starves_a_workgroup(product) => &["matmul-units-16", "matmul-small"],
        // A team should have a few spans for each member, and few columns need wide teams to fill the device.
        1 if spans < 32 => &["matmul-teams-1-short", "matmul-direct-1"],
        1 if is_idle() => &["matmul-teams-1-wide", "matmul-direct-1"],
        1 => &["matmul-teams-1", "matmul-direct-1"],
        2 => &["matmul-teams-2", "matmul-direct-4"],
        3..=4 => &["matmul-teams-4", "matmul-direct-4"],
        5..=GEMV_ROWS if !product.b_along_depth() => &["matmul-direct-16", "matmul-direct-4"],
        5..=GEMV_ROWS if gemv::eight_rows_spill(product, device) => &["matmul-teams-4"],
        5..=GEMV_ROWS => &["matmul-teams-8", "matmul-teams-4"],
        ..=FEW_ROWS => &["matmul-units-16", "matmul-int8-16", "matmul-tiled-16", "matmul-direct-16"],
        _ => device.heuristics().matmul_tiles,
    };
    let pays = |name: &str| fitted(name).is_some_and(|kernel| tile_pays(&kernel, product, device));
    names.iter().copied().filter(|name| product.rows() <= FEW_ROWS || pays(name)).collect()
}

/// Whether the kernels for a few rows would leave most invocations idle. They share out the axis that `b` is stored along.
fn starves_a_workgroup(product: &Product) -> bool {
    let is_short = if product.b_along_depth() { product.depth() <= 16 } else { product.columns() <= 64 };
    is_short && product.b_suits_quads()
}

/// Whether a large tile is worth it: the output fills most of its tiles, and those fill the device.
fn tile_pays(kernel: &Fitted, product: &Product, device: &Capabilities) -> bool {
    let tile = kernel.tile;
    let is_mostly_output = 3 * product.out.len() >= 2 * tile.count_in(product) * tile.rows * tile.columns;
    // Matrix units and integer dots are several times as fast, so their tile of 64 pays even when it is half empty.
    (kernel.uses_a_faster_unit() && tile.rows <= 64) || (is_mostly_output && kernel.fills_the_device(product, device))
}
