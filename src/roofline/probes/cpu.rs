//! Matmul on the GPU against the `matrixmultiply` crate on all of the CPU's cores.

use super::work::wrong_result;
use super::{Halt, Rig};
use crate::cases::{Effort, Tolerance, sample_wall};
use crate::roofline::{Curve, Point, Reading, Unit};
use crate::{Result, Tensor};

const CONTENDERS: [&str; 3] = ["CPU matmul", "GPU matmul", "GPU matmul with transfers"];

/// Sizes stop growing once a product takes this long anywhere.
const LONGEST_SECONDS: f64 = 0.08;

/// The arithmetic that repays starting one more thread.
const FLOPS_A_THREAD: usize = 8 << 20;

pub async fn compare(rig: &mut Rig) -> Result<(), Halt> {
    let gpu = rig.gpu.clone();
    rig.curves.extend(CONTENDERS.map(|name| Curve::new(name, "Matrix side", Unit::Count, Unit::FlopsPerSecond)));
    let largest = if rig.quick { 64 } else { 4096.min((rig.budget_bytes / 24).isqrt() as usize) };
    let mut random = fastrand::Rng::with_seed(1);
    for side in (5..=largest.ilog2()).map(|power| 1usize << power) {
        rig.check_stop()?;
        let [a, b] = [(); 2].map(|()| (0..side * side).map(|_| random.f32() * 2.0 - 1.0).collect::<Vec<_>>());
        let upload = || {
            Ok::<_, crate::Error>([
                Tensor::from_slice(&gpu, &[side; 2], &a)?,
                Tensor::from_slice(&gpu, &[side; 2], &b)?,
            ])
        };
        let (mut on_cpu, mut on_gpu, resident) = (vec![f32::NAN; side * side], Vec::new(), upload()?);
        let effort = if rig.quick { Effort::QUICK } else { Effort { warm_up_seconds: 0.3, sampling_seconds: 0.3 } };

        let cpu = sample_wall(effort, async || {
            multiply(&a, &b, &mut on_cpu, side);
            Ok(())
        });
        let cpu = cpu.await?;
        let alone = sample_wall(effort, async || {
            resident[0].matmul(&resident[1])?;
            gpu.sync_async().await
        });
        let alone = alone.await?;
        let with_transfers = sample_wall(effort, async || {
            let [a, b] = upload()?;
            on_gpu = a.matmul(&b)?.to_vec_async::<f32>().await?;
            Ok(())
        });
        let times = [cpu, alone, with_transfers.await?];

        let tolerance = 4.0 * Tolerance::for_sum(side).absolute as f32;
        if let Some(index) =
            on_cpu.iter().zip(&on_gpu).position(|(cpu, gpu)| !(0.0..=tolerance).contains(&(cpu - gpu).abs()))
        {
            let (cpu, gpu) = (on_cpu[index], on_gpu[index]);
            return Err(wrong_result(format!("element {index} is {gpu} on the GPU and {cpu} on the CPU")).into());
        }
        for (curve, samples) in rig.curves.iter_mut().zip(times) {
            curve.push(side as f64, 2.0 * (side as f64).powi(3) / samples.seconds, samples);
        }
        if times.iter().any(|samples| samples.seconds > LONGEST_SECONDS) {
            break;
        }
    }

    let (cpu, last) = (&rig.curves[0], rig.curves[0].points().len() - 1);
    let side = cpu.points()[last].x();
    for (index, curve) in rig.curves.iter().enumerate() {
        let crossover = crossover(cpu.points(), curve.points()).filter(|_| index > 0);
        let verdict = if index > 0 && crossover.is_none() { ", where the CPU still wins" } else { "" };
        rig.readings.push(curve.reading(last, curve.name()).noting(format!("at side {side}{verdict}")));
        let wins = |side| Reading::derived(&format!("{} wins from side", curve.name()), Unit::Count, side);
        rig.readings.extend(crossover.map(wins));
    }
    Ok(())
}

/// The smallest side from which the GPU is faster at every side measured.
fn crossover(cpu: &[Point], gpu: &[Point]) -> Option<f64> {
    cpu.iter().zip(gpu).rev().take_while(|(cpu, gpu)| gpu.value() > cpu.value()).last().map(|(cpu, _)| cpu.x())
}

/// `product = a @ b` for square row-major matrices, with the rows shared among threads where that pays.
fn multiply(a: &[f32], b: &[f32], product: &mut [f32], side: usize) {
    let multiply_rows = |(a, product): (&[f32], &mut [f32])| {
        assert!(a.len() == product.len() && b.len() == side * side);
        let (rows, stride) = (a.len() / side, side as isize);
        let (a, b, product) = (a.as_ptr(), b.as_ptr(), product.as_mut_ptr());
        // SAFETY: `a` and `product` hold `rows` rows of `side` values and `b` holds `side` rows, as was just asserted,
        // and `product` is borrowed exclusively.
        unsafe { matrixmultiply::sgemm(rows, side, side, 1.0, a, stride, 1, b, stride, 1, 0.0, product, stride, 1) }
    };
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let threads = CORES.min(side.saturating_pow(3) / (FLOPS_A_THREAD / 2));
    if threads < 2 {
        return multiply_rows((a, product));
    }
    let values = side.div_ceil(threads) * side;
    std::thread::scope(|scope| {
        for rows in a.chunks(values).zip(product.chunks_mut(values)) {
            scope.spawn(move || multiply_rows(rows));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Clock;
    use crate::cases::Samples;

    #[test]
    fn a_win_that_does_not_last_is_no_crossover() {
        let curve = |rates: [f64; 4]| {
            let mut curve = Curve::new("", "", Unit::Count, Unit::FlopsPerSecond);
            for (side, rate) in [32.0, 64.0, 128.0, 256.0].into_iter().zip(rates) {
                curve.push(side, rate, Samples::of(&[1.0], Clock::Wall));
            }
            curve
        };
        let cpu = curve([5.0; 4]);
        assert_eq!(crossover(cpu.points(), curve([6.0, 4.0, 6.0, 9.0]).points()), Some(128.0));
        assert_eq!(crossover(cpu.points(), curve([1.0, 6.0, 6.0, 4.0]).points()), None);
    }
}
