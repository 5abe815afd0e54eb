//! What `Precision::Fast` does to ordinary activations, and to extreme ones.

use ridgepoint::internal::reference::matmul::rounded_to_bytes;
use ridgepoint::internal::runtime::Family;
use ridgepoint::{DType, Gpu, Matmul, Precision, Result, Tensor};

use crate::support::{gpu, gpu_with, not_checked, values};

const ROWS: usize = 24;
const COLUMNS: usize = 40;
const DEPTH: usize = 256;

fn with_integer_dots() -> Gpu {
    gpu_with(|device| (device.family, device.integer_dots, device.matrix_tile) = (Family::Unknown, true, None))
}

fn with_matrix_units() -> Option<Gpu> {
    if gpu().capabilities().matrix_tile.is_none() {
        not_checked("matrix units, which this adapter lacks");
        return None;
    }
    Some(gpu_with(|device| (device.family, device.integer_dots) = (Family::Unknown, false)))
}

fn random(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

/// The product under `Fast`, and the values that its weights hold.
fn multiply(gpu: &Gpu, activations: &[f32], dtype: DType) -> Result<(Vec<f32>, Vec<f64>)> {
    let a = Tensor::from_slice(gpu, &[ROWS, DEPTH], activations)?;
    let weights = Tensor::from_slice(gpu, &[COLUMNS, DEPTH], &random(COLUMNS * DEPTH, 1))?.cast(dtype)?;
    let product = Matmul::new(&a, &weights.transpose(0, 1)?).precision(Precision::Fast).run()?;
    Ok((values(&product), widened(&values(&weights.cast(DType::F32)?))))
}

/// The root of the mean squared error against the product in f64, as a share of that of the product.
fn error(actual: &[f32], activations: &[f64], weights: &[f64]) -> f64 {
    let dot = |row: &[f64], column: &[f64]| row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
    let exact = activations.chunks(DEPTH).flat_map(|row| weights.chunks(DEPTH).map(move |column| dot(row, column)));
    let (errors, squares) = exact.zip(widened(actual)).fold((0.0, 0.0), |(errors, squares), (exact, actual)| {
        (errors + (actual - exact).powi(2), squares + exact * exact)
    });
    f64::sqrt(errors / squares)
}

#[test]
fn integer_dots_round_as_their_twin_does_and_stay_within_half_a_percent() -> Result<()> {
    let activations = random(ROWS * DEPTH, 2);
    let (product, weights) = multiply(&with_integer_dots(), &activations, DType::Q4_0)?;
    let exact = widened(&activations);
    let (from_twin, from_exact) =
        (error(&product, &rounded_to_bytes(&exact), &weights), error(&product, &exact, &weights));
    println!("The error is {from_twin:.1e} against the twin, and {from_exact:.1e} against the exact product.");
    assert!(from_twin < 1e-4 && (1e-3..5e-3).contains(&from_exact));
    Ok(())
}

#[test]
fn no_route_overflows_or_hides_a_value_that_is_not_finite() -> Result<()> {
    for gpu in std::iter::once(with_integer_dots()).chain(with_matrix_units()) {
        for size in [1e-30, 1e5, 1e30] {
            let activations: Vec<f32> = random(ROWS * DEPTH, 3).iter().map(|value| value * size).collect();
            let (product, weights) = multiply(&gpu, &activations, DType::Q4_0)?;
            assert!(error(&product, &widened(&activations), &weights) < 5e-3, "{size}");
        }
        for special in [f32::INFINITY, f32::NAN] {
            let mut activations = random(ROWS * DEPTH, 4);
            activations[7] = special;
            let (product, _) = multiply(&gpu, &activations, DType::Q4_0)?;
            let (its_row, others) = product.split_at(COLUMNS);
            assert!(its_row.iter().all(|value| !value.is_finite()), "{special}: {its_row:?}");
            assert!(others.iter().all(|value| value.is_finite()), "{special}");
        }
    }
    Ok(())
}
