//! Tiny products with known answers, which a device must get right before a plan relies on what they test.

use crate::runtime::Suspect;
use crate::{DType, Error, Gpu, Matmul, Precision, Result, Tensor, f16};

/// One tile of the kernel. Its subgroups each stage a part of the operands for the others, twice over, so barriers that do
/// not order workgroup memory show too.
const SIDE: usize = 64;

/// Whether a plan may rely on all of `suspects`.
pub(super) fn clears(gpu: &Gpu, suspects: &[Suspect]) -> Result<bool> {
    suspects.iter().try_fold(true, |so_far, &suspect| {
        let test = match suspect {
            Suspect::MatrixUnits => matrix_units,
            Suspect::Subnormals => subnormals,
            Suspect::IntegerDots => integer_dots,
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
    let (a, b) = (integers(1), integers(2));
    let halves =
        |values: &[i8]| Tensor::from_slice(&gpu, &[SIDE, SIDE], &Vec::from_iter(values.iter().copied().map(f16::from)));
    check_product(&a, &b, Matmul::new(&halves(&a)?, &halves(&b)?.transpose(0, 1)?))?;
    if gpu.capabilities().f32_fragments {
        check_product(&a, &b, Matmul::new(&floats(&gpu, &a)?, &floats(&gpu, &b)?.transpose(0, 1)?))?;
    }
    Ok(())
}

fn integer_dots(gpu: &Gpu) -> Result<()> {
    let gpu = gpu.with_overrides(|overrides| overrides.variant = Some("matmul-int8-64"));
    let (a, b) = (integers(1), integers(2));
    let block = |codes: &[i8]| [&f16::ONE.to_le_bytes(), bytemuck::cast_slice(codes)].concat();
    let weights = Tensor::from_bytes(&gpu, &[SIDE, SIDE], DType::Q8_0, &Vec::from_iter(b.chunks(32).flat_map(block)))?;
    check_product(&a, &b, Matmul::new(&floats(&gpu, &a)?, &weights.transpose(0, 1)?).precision(Precision::Fast))
}

/// Each chunk of 32 reaches 127, so rounding to bytes changes none. Every sum of their products is exact in f32.
fn integers(seed: u64) -> Vec<i8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..SIDE * SIDE).map(|index| if index % 32 == 0 { 127 } else { random.i8(-127..) }).collect()
}

fn floats(gpu: &Gpu, values: &[i8]) -> Result<Tensor> {
    Tensor::from_slice(gpu, &[SIDE, SIDE], &Vec::from_iter(values.iter().copied().map(f32::from)))
}

/// `product` multiplies the rows of `a` by those of `b`.
fn check_product(a: &[i8], b: &[i8], product: Matmul) -> Result<()> {
    let dot =
        |row: &[i8], column: &[i8]| row.iter().zip(column).map(|(&x, &y)| f32::from(x) * f32::from(y)).sum::<f32>();
    let expected = a.chunks(SIDE).flat_map(|row| b.chunks(SIDE).map(|column| dot(row, column)));
    let results = product.output_dtype(DType::F32).run()?.to_vec::<f32>()?;
    // A scale comes from a division, which may be a little off.
    let is_right = |got: f32, wanted: f32| (got - wanted).abs() < 0.5;
    match results.into_iter().zip(expected).enumerate().find(|&(_, (got, wanted))| !is_right(got, wanted)) {
        Some((index, (got, wanted))) => Err(Error::WrongResult {
            what: format!("a product of {SIDE} x {SIDE} x {SIDE} integers"),
            detail: format!("element {index} is {got} and should be {wanted}"),
        }),
        None => Ok(()),
    }
}
