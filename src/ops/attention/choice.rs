//! Which kernel runs a call.

use super::fitted::{DECODING_ROWS, FEW_ROWS, Fitted, Sizes};
use super::kernels::{self, cpu};
use crate::DType;
use crate::plan::Planner;
use crate::runtime::{Class, Suspect, Work};

/// The keys of the case by which steps of decoding are tuned.
const DECODING_KEYS: usize = 4096;

const TILES: &[&str] = &[
    "flash-matrix",
    "flash-64x32",
    "flash-32x64",
    "flash-16x128",
    "flash-64x32-lean",
    "flash-32x64-lean",
    "flash-16x128-lean",
];
const SHORT_TILES: &[&str] = &["flash-matrix", "flash-32x64", "flash-16x128", "flash-32x64-lean", "flash-16x128-lean"];
const LEAN_TILES: &[&str] = &["flash-64x32-lean", "flash-32x64-lean", "flash-16x128-lean"];

pub fn choose(planner: &mut Planner<'_>, sizes: &Sizes) -> Fitted {
    let device = planner.capabilities;
    // The last of each list of defaults fits any device.
    let (own_kernels, defaults): (&[_], &[_]) = match sizes.rows {
        _ if device.is_software() => (cpu::ALL, cpu::defaults(sizes)),
        rows if rows <= FEW_ROWS => (&[], &["decode-shuffles", "decode-teams"]),
        ..=32 if device.workarounds.small_kernels => (&[], &LEAN_TILES[1..]),
        _ if device.workarounds.small_kernels => (&[], LEAN_TILES),
        ..=32 => (&[], SHORT_TILES),
        _ => (&[], TILES),
    };
    let variants = kernels::ALL.iter().chain(own_kernels).copied().flatten();
    let has_room = |kernel: &Fitted| device.has_room_for(kernel.workgroup, kernel.workgroup_bytes);
    let kernel = planner.choose_fitted(class(sizes), variants, |fit| fit(sizes, device).filter(has_room), defaults);
    if kernel.uses_matrix_units {
        planner.rely_on(Suspect::MatrixUnits);
    }
    kernel
}

/// The calls that share a best variant with one of these sizes.
fn class(sizes: &Sizes) -> Class {
    let work = if sizes.causal { Work::Causal } else { Work::Attention };
    let keys = if sizes.rows <= DECODING_ROWS { DECODING_KEYS } else { sizes.keys.max(1) };
    // A prompt that may be multiplied as f16 has the candidates of one that is f16, and so has a cache of blocks.
    let is_like_f16 = (sizes.may_use_f16 && sizes.rows > FEW_ROWS) || sizes.dtypes[1].is_block();
    let dtype = if is_like_f16 { DType::F16 } else { sizes.dtypes[1] };
    // A class rounds up to a power of two, and must still name a call that can run.
    let head = sizes.head.max(sizes.value).min(512);
    Class::new(work, &[sizes.kv_heads, sizes.rows, keys, head], dtype)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Capabilities, Family};

    #[test]
    fn every_head_size_has_a_default_on_the_least_device() {
        for family in [Family::Software, Family::Nvidia, Family::Unknown] {
            let device = Capabilities { family, max_workgroup_size: 128, ..Capabilities::WEBGPU };
            for (head, value) in (1..=256).flat_map(|size| [(size, size), (size, 257 - size), (320 + size, size)]) {
                for rows in [1, 8, 9, 1000] {
                    let dtypes = [DType::F32; 3];
                    let sizes = Sizes {
                        kv_heads: 1,
                        rows,
                        keys: 100,
                        head,
                        value,
                        dtypes,
                        may_use_f16: false,
                        aligned: true,
                        causal: false,
                    };
                    // The planner asserts that one of the defaults fits.
                    let kernel = choose(&mut Planner::new("attention", &device, 0, &|_, _| None, false), &sizes);
                    assert!(4 * kernel.head_quads >= head && 4 * kernel.value_quads >= value, "{sizes:?}");
                }
            }
        }
    }
}
