//! criterion over the usual cases of the catalogue. `cargo bench -p catalogue-bench -- linear` keeps some of them.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use ridgepoint::internal::cases::catalogue;
use ridgepoint::{Gpu, Result};

fn main() -> Result<()> {
    let gpu = Gpu::new()?;
    eprintln!("on {}", gpu.adapter());
    let mut criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1)).configure_from_args();
    // A group for each adapter, so that criterion never compares one's times with another's.
    let mut group = criterion.benchmark_group(gpu.adapter().to_string());
    group.sampling_mode(SamplingMode::Flat);

    for name in catalogue::usual() {
        let case = catalogue::parse(&name)?;
        let cost = case.trace(&gpu)?.cost;
        group.throughput(Throughput::ElementsAndBytes { elements: cost.flops() as u64, bytes: cost.bytes() as u64 });
        // Prepared on first use, so that a case that the filter drops costs nothing.
        let mut verified = None;
        group.bench_function(&name, |bencher| {
            let prepared = verified.get_or_insert_with(|| {
                let prepared = case.prepare(&gpu).expect("the case fits the device");
                pollster::block_on(prepared.verify(&gpu)).expect("only a right result is timed");
                prepared
            });
            bencher.iter_custom(|runs| {
                let timing = gpu.time(|| (0..runs).try_for_each(|_| prepared.run(&gpu).map(drop)));
                Duration::from_secs_f64(timing.expect("the case ran before").seconds())
            });
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
