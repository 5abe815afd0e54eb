//! shaders/attention/decode.wgsl with teams of one, for where the stream kernel does not fit.

use crate::ops::attention::fitted::{FEW_ROWS, Fitted, Sizes, Variants};
use crate::ops::attention::kernels::decode;
use crate::plan::{CPU_LANES, Variant};
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[Variant::new("decode-lanes", fit)];

fn fit(sizes: &Sizes, device: &Capabilities) -> Option<Fitted> {
    let mut kernel = decode::fit(sizes, device, CPU_LANES, 1, FEW_ROWS)?;
    kernel.constants.push(("SHUFFLES", false.into()));
    kernel.constants.extend([("WIDE", device.int64.into()), ("PREFETCH", device.workarounds.prefetch_gathers.into())]);
    // The loops that prefetch the keys, and then the values.
    kernel.iterations += 2 * (CPU_LANES + 1);
    Some(kernel)
}
