//! Preparing the rows of `a` in a step of their own: their norm, and their rounding to the form that a kernel takes.

use super::fitted::Activations;
use super::product::Product;
use crate::ops::copy;
use crate::ops::normalize::Normalization;
use crate::plan::rows::Teams;
use crate::plan::{Operand, Planner};
use crate::runtime::{Capabilities, Work};
use crate::{DType, Result};

/// A norm whose squares overflow has one invocation read the row twice, which must stay within its iterations.
const MAX_DEPTH: usize = 64 << 10;

/// The values that share a scale, where they are rounded to bytes.
pub const CHUNK: usize = 32;

/// Whether one dispatch of shaders/matmul/narrow.wgsl can take all the rows.
pub fn can_narrow(product: &Product, device: &Capabilities) -> bool {
    let rows = distinct_rows(&product.a);
    let has_room =
        rows.len().saturating_mul(8) as u64 <= device.max_binding_bytes.saturating_mul(product.depth().min(4) as u64);
    let inputs_fit = rows.fits(device) && product.norm.as_ref().is_none_or(|norm| norm.weight.fits(device));
    (1..=MAX_DEPTH).contains(&product.depth()) && has_room && inputs_fit
}

/// What a product takes in place of its `a` and its norm.
#[derive(Clone, Debug)]
pub struct Prepared {
    form: Activations,
    rows: Operand,
    scales: Option<Operand>,
}

impl Prepared {
    pub fn plan(planner: &mut Planner<'_>, product: &Product, form: Activations) -> Result<Self> {
        let rows = distinct_rows(&product.a);
        let (rows, scales) = match (form, &product.norm) {
            (Activations::Floats, Some(norm)) if !rows.is_empty() => {
                let normalized = planner.scratch(&rows.shape, DType::F32);
                let operands = [normalized.clone(), rows.clone(), norm.weight.broadcast(&rows.shape)];
                Normalization::rms(product.depth(), norm.epsilon).plan(planner, &operands, rows.rank() - 1)?;
                (normalized, None)
            }
            (Activations::Floats, _) => (rows, None),
            _ => narrow(planner, product, &rows, form == Activations::Bytes)
                .map(|(rows, scales)| (rows, Some(scales)))?,
        };
        Ok(Self { form, rows, scales })
    }

    /// Whether it is also what `product` would get, in `form`. The two have the same `a`, but perhaps on other axes.
    pub fn serves(&self, product: &Product, form: Activations) -> bool {
        self.form == form && self.rows.shape == distinct_rows(&product.a).shape
    }

    pub fn put_into(&self, product: Product) -> Product {
        let scales = |form| self.scales.clone().filter(|_| self.form == form);
        Product {
            a: self.rows.broadcast(&product.a.shape),
            norm: None,
            chunk_scales: scales(Activations::Bytes),
            row_scales: scales(Activations::ScaledF16).map(|scales| scales.broadcast(&product.out.shape)),
            ..product
        }
    }
}

/// The rows of `a`, each once however often it is broadcast.
fn distinct_rows(a: &Operand) -> Operand {
    let (mut rows, last) = (a.view(a.distinct()), a.rank() - 1);
    rows.layout.shape[last] = a.shape[last];
    rows
}

/// The rows as f16 or as bytes, and their scales.
fn narrow(planner: &mut Planner<'_>, product: &Product, rows: &Operand, to_bytes: bool) -> Result<(Operand, Operand)> {
    let (depth, last) = (product.depth(), rows.rank() - 1);
    // A team reads along its row, which in a transposed `a` would take a line of memory for each value.
    let rows = &if product.a_along_depth() { rows.clone() } else { copy::dense(planner, rows)? };
    let with_last = |size: usize| [&rows.shape[..last], &[size]].concat();
    let padded =
        planner.scratch(&with_last(depth.next_multiple_of(4)), if to_bytes { DType::Bool } else { DType::F16 });
    let scales = planner.scratch(&with_last(if to_bytes { depth / CHUNK * 4 } else { 1 }), DType::F32);
    let out = if to_bytes { padded.coarser(DType::U32, &padded, 4) } else { padded.clone() };

    let count = rows.len() / depth;
    let teams = Teams::for_rows(planner, Work::RmsNorm, count, depth, rows.dtype);
    let team = teams.sharing(depth.div_ceil(4));
    let norm = product.norm.as_ref();
    let trusts_subnormals = planner.trusts_subnormals(&[rows.dtype]);
    (team.step(planner, "matmul/narrow"))
        .constant("TO_BYTES", to_bytes)
        .constant("TRUSTS_SUBNORMALS", trusts_subnormals)
        .input("a", rows, rows.has_quads_along(last))
        .optional_input("norm", norm.map(|norm| &norm.weight), norm.is_some_and(|norm| norm.weight.has_quads_along(0)))
        .output("out", &out, true)
        .output("scales", &scales, to_bytes)
        .shape("rows", &with_last(1))
        .u32("row_count", count)
        .u32("depth", depth)
        .f32("epsilon", norm.map_or(0.0, |norm| norm.epsilon))
        .launch(team.groups(count), 4.0 * rows.len() as f64)?;
    Ok((padded.view(padded.narrow(last, 0, depth)), scales))
}
