//! Tiny products with known answers, which a device must get right before a plan relies on what they test.

use crate::runtime::Suspect;
use crate::{DType, Error, Gpu, Matmul, Result, Tensor, f16};

/// One tile of the kernel. Its subgroups each stage a part of the operands for the others, twice over, so barriers that do
/// not order workgroup memory show too.
const SIDE: usize = 64;

/// Whether a plan may rely on all of `suspects`.
pub(super) fn clears(gpu: &Gpu, suspects: &[Suspect]) -> Result<bool> {
    suspects.iter().try_fold(true, |so_far, &suspect| {
        let test = match suspect {
            Suspect::MatrixUnits => matrix_units,
            Suspect::Subnormals => subnormals,
        };
        Ok(so_far && gpu.trusts(suspect, test)?)
    })
}

/// Arithmetic on an f16 tensor leaves its decoding to the driver.
fn subnormals(gpu: &Gpu) -> Result<()> {
    let small = [1, 0x3ff, 0x8001, 0x200].map(f16::from_bits);
    let got = Tensor::from_slice(gpu, &[4], &small)?.mul_scalar(1024.0)?.to_vec::<f16>()?;
    if got == small.map(|value| value * f16::from_f32(1024.0)) {
        return Ok(());
    }
    Err(Error::WrongResult { what: format!("1024 times {small:?}"), detail: format!("it is {got:?}") })
}

fn matrix_units(gpu: &Gpu) -> Result<()> {
    let gpu = gpu.with_overrides(|overrides| overrides.variant = Some("matmul-units-64"));
    // Small integers keep every sum exact.
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..SIDE * SIDE).map(|_| random.i8(-4..=4))));
    let upload = |values: &[i8]| {
        Tensor::from_slice(&gpu, &[SIDE, SIDE], &values.iter().copied().map(f16::from).collect::<Vec<_>>())
    };
    let product = Matmul::new(&upload(&a)?, &upload(&b)?.transpose(0, 1)?).output_dtype(DType::F32).run()?;

    let dot = |row: &[i8], column: &[i8]| row.iter().zip(column).map(|(&x, &y)| i16::from(x * y)).sum::<i16>();
    let expected = a.chunks(SIDE).flat_map(|row| b.chunks(SIDE).map(|column| f32::from(dot(row, column))));
    match product.to_vec::<f32>()?.into_iter().zip(expected).enumerate().find(|(_, (got, wanted))| got != wanted) {
        Some((index, (got, wanted))) => Err(Error::WrongResult {
            what: format!("an f16 product of {SIDE} x {SIDE} x {SIDE}"),
            detail: format!("element {index} is {got} and should be {wanted}"),
        }),
        None => Ok(()),
    }
}
