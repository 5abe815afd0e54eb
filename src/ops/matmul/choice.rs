//! Which kernel runs a product.

use super::fitted::{Fit, Fitted};
use super::kernels::{self, cpu};
use super::product::{FEW_ROWS, Product};
use crate::DType;
use crate::plan::Planner;
use crate::runtime::{Capabilities, Class, Suspect, Work};

pub fn choose(planner: &mut Planner<'_>, product: &Product) -> Fitted {
    let device = planner.capabilities;
    let is_tiny = (product.rows() * product.columns() <= 256 && product.depth() <= 64) || product.depth() <= 2;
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
    if kernel.uses_matrix_units {
        planner.rely_on(Suspect::MatrixUnits);
    }
    kernel
}

fn within_limits(fit: Fit, product: &Product, device: &Capabilities) -> Option<Fitted> {
    fit(product, device).filter(|kernel| device.has_room_for(kernel.workgroup, kernel.workgroup_bytes))
}

/// The calls that share a best variant with `product`.
fn class(product: &Product) -> Class {
    let (a, b) = (product.a.dtype, product.b.dtype);
    let sizes = [product.batches(), product.rows(), product.columns(), product.depth()];
    let work = match product.b_along_depth() {
        along_depth if product.may_use_f16() && product.rows() > 4 && (along_depth || a != b || b == DType::F32) => {
            Work::Mixed
        }
        _ if product.batches() > 1 && !b.is_block() => return Class::new(Work::Batched, &sizes, b),
        true => Work::Linear,
        false => Work::Matmul,
    };
    Class::new(work, &sizes[1..], b)
}

/// The variants to prefer, best first. Those that do not fit the product are passed over.
fn gpu_defaults(product: &Product, device: &Capabilities) -> Vec<&'static str> {
    // Up to a chunk for each member of a wide team, narrow teams waste fewer invocations.
    let is_short = product.depth() < if product.b_in_chunks() { 2048 } else { 512 };
    match product.rows() {
        1 if is_short => vec!["matmul-teams-1-short", "matmul-direct-1"],
        1 => vec!["matmul-teams-1", "matmul-direct-1"],
        2..=4 => vec!["matmul-teams-4", "matmul-direct-4"],
        5..=FEW_ROWS => vec!["matmul-teams-16", "matmul-direct-16"],
        _ => device.heuristics().matmul_tiles.iter().copied().filter(|name| pays(name, product, device)).collect(),
    }
}

/// Whether the large tile `name` is worth it: the output fills most of its tiles, and those fill the device.
fn pays(name: &str, product: &Product, device: &Capabilities) -> bool {
    let variant = kernels::ALL.iter().copied().flatten().find(|variant| variant.name == name);
    let Some(kernel) = variant.and_then(|variant| (variant.settings)(product, device)) else { return false };
    let tile = kernel.tile;
    let is_mostly_output = 3 * product.out.len() >= 2 * tile.count_in(product) * tile.rows * tile.columns;
    // Matrix units are several times as fast, so their smallest tile pays even when it is half empty.
    (kernel.uses_matrix_units && tile.rows <= 64) || (is_mostly_output && kernel.fills_the_device(product, device))
}
