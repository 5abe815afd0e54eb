//! Bandwidth and latency against the working set's size, and the cache levels that they show.

use super::bandwidth::{Mode, Shape, filled};
use super::work::{Work, buffer_of, dispatch, read_words, record, wrong_result};
use super::working_set::largest_part;
use super::{Halt, Rig, levels};
use crate::roofline::{Curve, Reading, Unit};
use crate::runtime::{Capabilities, Kernel, Params};
use crate::units::format;

const LOADS_A_STEP: usize = 16;

const SHORTEST_SPANS_FROM: u64 = 1 << 20;

/// The most dispatches spent on bringing a chain into the caches.
const MAX_WARM_UP_RUNS: usize = 40;

/// The powers of two from 4 KiB to `largest`, and the sizes halfway between.
fn sizes(rig: &Rig, largest: u64) -> impl Iterator<Item = u64> + use<> {
    let stride = if rig.quick { 4 } else { 1 };
    (12..=largest.ilog2())
        .flat_map(|power| [1 << power, 3 << (power - 1)])
        .step_by(stride)
        .filter(move |&size| size <= largest)
}

/// How a GPU's workgroups read a working set of `bytes`. One step must fit the smallest.
///
/// Workgroups that run together and share a span fetch it only once, which would make a cache look larger than it is. So
/// beyond the cores' own caches, spans are short enough that there are more of them than such workgroups.
fn gpu_shape(bytes: u64) -> Shape {
    let steps = if bytes < SHORTEST_SPANS_FROM { 32 } else { 1 << (bytes >> 24).clamp(4, 32).ilog2() };
    Shape { workgroup: 128, unroll: 2, steps, wide: false }
}

pub async fn bandwidth(rig: &mut Rig) -> Result<(), Halt> {
    let largest = rig.working_set().await?;
    let parts = filled(rig, largest, 0).await?;
    let on_a_cpu = rig.pick(None, Some(Shape::candidates(rig, Mode::Read)[0]));
    let shape_for = |bytes| on_a_cpu.unwrap_or_else(|| gpu_shape(bytes));
    let sums = shape_for(SHORTEST_SPANS_FROM).sums(rig, &parts)?;
    rig.curves.push(Curve::new("Read bandwidth", "Working set", Unit::Bytes, Unit::BytesPerSecond));
    let shaped = sizes(rig, largest).map(|bytes| (bytes as usize / 16, shape_for(bytes)));
    for (quads, shape) in shaped.filter(|&(quads, shape)| shape.covers(quads)) {
        // Laps of each buffer in turn would let a cache hold that buffer alone.
        let max_laps = if quads > parts[0].quads() { 1 } else { (1 << 22) / quads.div_ceil(1 << 13) };
        let work = rig.calibrate(max_laps, |laps| shape.read(&parts, &sums, quads, laps)).await?;
        rig.plot_rate(16.0 * quads as f64, &work).await?;
    }
    report_levels(rig, "bandwidth", f64::recip);
    Ok(())
}

pub async fn latency(rig: &mut Rig) -> Result<(), Halt> {
    let largest = rig.largest_working_set().min(largest_part(&rig.gpu)).min(256 << 20);
    rig.curves.push(Curve::new("Latency", "Working set", Unit::Bytes, Unit::Seconds));
    for bytes in sizes(rig, largest) {
        chase(rig, bytes as usize).await?;
        rig.gpu.release_unused();
    }
    report_levels(rig, "latency", |seconds| seconds);
    Ok(())
}

/// Adds the latency of a random cycle through every cache line of `bytes` to the curve.
async fn chase(rig: &mut Rig, bytes: usize) -> Result<(), Halt> {
    // Two invocations keep AMD's compiler from its scalar cache, and one keeps a CPU driver from a gather.
    let (line_words, walkers) = rig.pick((32, 2), (16, 1));
    let gpu = rig.gpu.clone();
    let mut order: Vec<u32> = (0..bytes as u32 / 4).step_by(line_words).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order[1..]);
    let mut links = vec![0u32; bytes / 4];
    for (&node, &next) in order.iter().zip(order.iter().cycle().skip(1)) {
        links[node as usize..][..walkers].fill(next);
    }
    let (links, state) = (buffer_of(&gpu, &links)?, buffer_of(&gpu, &[0u32; 4])?);
    let kernel = Kernel::new("probes/chase").with("WORKGROUP", walkers).with("UNROLL", LOADS_A_STEP);
    let build = |steps: usize| Work {
        dispatches: vec![dispatch(kernel.clone(), Params::new().u32("steps", steps), &[&links], &[&state], 1)],
        amount: (steps * LOADS_A_STEP) as f64,
        ..Work::default()
    };
    // The walker has moved on from `before`, and stands where its count of loads says that it should.
    let check = async |before: u32| match read_words(&gpu, &state, 0, 2).await?[..] {
        [at, loads] if loads > before && at == order[loads as usize % order.len()] => Ok(loads),
        ref words => Err(wrong_result(format!("the chase is at word {} after {} loads", words[0], words[1]))),
    };

    build(1).record(&gpu)?;
    check(0).await?;
    let work = rig.calibrate(Capabilities::MAX_ITERATIONS, build).await?;
    for _ in 0..order.len().div_ceil(work.amount as usize).min(if rig.quick { 1 } else { MAX_WARM_UP_RUNS }) {
        record(&gpu, &work.dispatches[0])?;
    }
    let before = check(0).await?;
    let samples = rig.time(&work, rig.brief_effort()).await?;
    check(before).await?;
    rig.curve().push(bytes as f64, samples.seconds / work.amount, samples);
    Ok(())
}

/// Reports each level of the newest curve, whose values `cost` turns into times.
fn report_levels(rig: &mut Rig, what: &str, cost: fn(f64) -> f64) {
    let curve = rig.curve().clone();
    let points = curve.points();
    let costs: Vec<f64> = points.iter().map(|point| cost(point.value())).collect();
    for (number, level) in (1..).zip(levels::find(&costs)) {
        let name = if level.last.is_some() { format!("Cache {number}") } else { "Outermost".to_owned() };
        let at = format!("at {}", format::memory(points[level.typical].x()));
        rig.readings.push(curve.reading(level.typical, &format!("{name} {what}")).noting(at));
        let size = |last: usize| Reading::derived(&format!("{name} size by {what}"), Unit::Bytes, points[last].x());
        rig.readings.extend(level.last.map(size));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A model of a GPU whose `resident` workgroups run in lockstep, and whose cache is three times as fast as its memory.
    fn size_found(cache_mib: u64, resident: u64) -> u64 {
        let sizes: Vec<u64> = (18..30).flat_map(|power| [1 << power, 3 << (power - 1)]).collect();
        let cost = |&bytes: &u64| {
            let Shape { workgroup, unroll, steps, .. } = gpu_shape(bytes);
            let spans = bytes as f64 / (16 * workgroup * unroll * steps) as f64;
            let missed = if bytes <= cache_mib << 20 { 0.0 } else { f64::min(spans / resident as f64, 1.0) };
            f64::max(3.0 * missed, 1.0)
        };
        sizes[levels::find(&sizes.iter().map(cost).collect::<Vec<_>>())[0].last.unwrap()] >> 20
    }

    #[test]
    fn workgroups_that_run_together_do_not_make_a_cache_look_larger() {
        // As on an H100, an RTX 4060, an RTX 3060 and a Radeon 780M.
        let found = [(50, 2112), (32, 288), (3, 336), (2, 192)].map(|(cache, resident)| size_found(cache, resident));
        assert_eq!(found, [48, 32, 3, 2]);
    }
}
