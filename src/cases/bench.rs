//! Timing a case whose result was verified.

use web_time::Instant;

use super::{Case, Effort, Prepared, Samples, sample};
use crate::{Cost, Gpu, Result, Tensor};

/// A bound on the buffers that a small case takes to fill a working set.
const MAX_COPIES: f64 = 1024.0;

/// How fast a case ran.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub cost: Cost,
    /// The kernel variants that ran.
    pub variants: Vec<&'static str>,
    /// The first call by the wall clock, which includes compiling its kernels unless they were used before.
    pub first_call_seconds: f64,
    pub samples: Samples,
}

/// Verifies `case` and then times it. A wrong result is an error, never a rate.
pub async fn bench(gpu: &Gpu, case: &Case, effort: Effort) -> Result<Benchmark> {
    bench_over(gpu, case, effort, 0).await
}

/// Like [`bench()`], but takes copies of the case's data in turn, enough to fill `working_set_bytes`. With a working
/// set beyond the caches, each run then finds its data in memory.
pub async fn bench_over(gpu: &Gpu, case: &Case, effort: Effort, working_set_bytes: u64) -> Result<Benchmark> {
    let trace = case.trace(gpu)?;
    let prepared = case.prepare(gpu)?;
    gpu.sync_async().await?;
    let start = Instant::now();
    prepared.run(gpu)?;
    gpu.sync_async().await?;
    let first_call_seconds = start.elapsed().as_secs_f64();

    prepared.verify(gpu).await?;

    let mut copies = Copies::new(gpu, prepared, trace.cost, working_set_bytes)?;
    let samples = sample(gpu, effort, || copies.run_next(gpu)).await?;
    Ok(Benchmark { cost: trace.cost, variants: trace.chosen(), first_call_seconds, samples })
}

/// Copies of a case's data, which are run in turn.
pub(crate) struct Copies<'a> {
    /// Each keeps its outputs until its next turn, or the pool would hand every run the same cached buffer.
    copies: Vec<(Prepared<'a>, Vec<Tensor>)>,
    turn: usize,
}

impl<'a> Copies<'a> {
    /// At least one, and enough to fill `working_set_bytes`.
    pub fn new(gpu: &Gpu, first: Prepared<'a>, cost: Cost, working_set_bytes: u64) -> Result<Self> {
        let count = (working_set_bytes as f64 / cost.bytes().max(1.0)).ceil().clamp(1.0, MAX_COPIES) as usize;
        let mut all = (1..count).map(|_| first.duplicate()).collect::<Result<Vec<_>>>()?;
        all.push(first);
        let with_outputs = |copy: Prepared<'a>| copy.run(gpu).map(|outputs| (copy, outputs));
        Ok(Self { copies: all.into_iter().map(with_outputs).collect::<Result<_>>()?, turn: 0 })
    }

    pub fn run_next(&mut self, gpu: &Gpu) -> Result<()> {
        self.turn = (self.turn + 1) % self.copies.len();
        let (copy, outputs) = &mut self.copies[self.turn];
        outputs.clear();
        *outputs = copy.run(gpu)?;
        Ok(())
    }
}
