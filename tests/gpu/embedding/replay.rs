//! A frame loop: compiling ahead, capturing, replaying and collecting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use ridgepoint::roofline::{Profiler, Roofs, Survey};
use ridgepoint::wgpu::BufferUsages as Usage;
use ridgepoint::{DType, PendingRead, Result, Tensor};

use super::{buffer_of, submit, vector};
use crate::support::{assert_refused, counting, gpu, untuned, values};

fn collect(mut pending: PendingRead<f32>) -> Vec<f32> {
    let start = Instant::now();
    loop {
        if let Some(values) = pending.try_take().unwrap() {
            assert_refused(pending.try_take(), &["has ended"]);
            return values;
        }
        assert!(start.elapsed() < Duration::from_secs(300), "the values never came");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn precompiling_runs_nothing_and_leaves_nothing_to_compile() -> Result<()> {
    let gpu = untuned().build()?;
    let x = counting(&gpu, &[2, 2]);
    let step = || x.copy_from(&x.matmul(&x)?.add(&x)?);
    gpu.precompile(step)?;
    let compiled = gpu.statistics();
    assert!(compiled.pipelines() >= 3 && compiled.dispatches() == 0, "{compiled:?}");
    assert_eq!(values(&x), [0.0, 1.0, 2.0, 3.0]);
    step()?;
    assert_eq!((values(&x), gpu.statistics().pipelines()), (vec![2.0, 4.0, 8.0, 14.0], compiled.pipelines()));
    Ok(())
}

#[test]
fn a_replay_runs_between_the_callers_commands_and_costs_nothing_new() -> Result<()> {
    let gpu = untuned().build()?;
    let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
    let [input, frames, shown] = [&[0.0; 2][..], &[1.0, 2.0, 3.0, 4.0], &[0.0; 2]].map(|v| buffer_of(&gpu, v, usage));
    let x = Tensor::from_wgpu(&gpu, &[2], DType::F32, input.clone())?;
    let (sequence, total) = gpu.capture(|| x.mul(&x)?.add(&vector(&gpu, &[100.0, 200.0]))?.sum(&[0]))?;
    assert_eq!(values(&total), [0.0]);

    let (before, total) = (gpu.statistics(), total.as_wgpu()?);
    submit(&gpu, |encoder| {
        for frame in 0..2 {
            encoder.copy_buffer_to_buffer(&frames, 8 * frame, &input, 0, 8);
            sequence.replay(encoder).unwrap();
            encoder.copy_buffer_to_buffer(total.buffer(), total.offset(), &shown, 4 * frame, 4);
        }
    });
    assert_eq!(gpu.statistics(), before);
    assert_eq!(values(&Tensor::from_wgpu(&gpu, &[2], DType::F32, shown)?), [305.0, 325.0]);
    Ok(())
}

#[test]
fn every_replay_starts_its_own_tensors_afresh_and_carries_the_callers_on() -> Result<()> {
    let state = vector(gpu(), &[0.0]);
    let (sequence, ()) = gpu().capture(|| {
        let (zero, one) = (Tensor::zeros(gpu(), &[1], DType::F32)?, vector(gpu(), &[1.0]));
        zero.copy_from(&zero.add(&one)?)?;
        one.copy_from(&one.add(&zero)?)?;
        state.copy_from(&state.add(&one)?)
    })?;
    assert_eq!(values(&state), [0.0]);
    sequence.run()?;
    state.copy_from(&state.mul(&vector(gpu(), &[10.0]))?)?;
    submit(gpu(), |encoder| sequence.replay(encoder).unwrap());
    let (twice, ()) = gpu().capture(|| sequence.run().and_then(|()| sequence.run()))?;
    assert_eq!((twice.dispatches(), twice.cost()), (2 * sequence.dispatches(), sequence.cost() * 2.0));
    drop(sequence);
    twice.run()?;
    assert_eq!(values(&state), [26.0]);
    Ok(())
}

#[test]
fn a_long_chain_reuses_its_own_memory_and_shares_none_with_other_work() -> Result<()> {
    let gpu = untuned().build()?;
    let one = vector(&gpu, &[1.0]);
    let (sequence, count) = gpu.capture(|| (0..1000).try_fold(one.clone(), |count, _| count.add(&one)))?;
    assert_eq!((sequence.dispatches(), gpu.statistics().buffers_created()), (1000, 3));

    let mut others = Vec::new();
    submit(&gpu, |encoder| {
        sequence.replay(encoder).unwrap();
        drop((sequence, one));
        others.extend([(); 4].map(|()| vector(&gpu, &[-1.0])));
        gpu.flush().unwrap();
    });
    assert_eq!(values(&count), [1001.0]);
    assert!(others.iter().all(|other| values(other) == [-1.0]));
    Ok(())
}

#[test]
fn a_capture_takes_only_its_thread_and_ends_however_the_work_does() -> Result<()> {
    let x = vector(gpu(), &[1.0]);
    let elsewhere = || std::thread::scope(|scope| scope.spawn(|| x.add(&x)?.to_vec::<f32>()).join().unwrap());
    let (empty, doubled) = gpu().capture(elsewhere)?;
    assert_eq!((empty.dispatches(), doubled), (0, vec![2.0]));
    submit(gpu(), |encoder| empty.replay(encoder).unwrap());

    assert_refused(gpu().capture(|| x.to_vec::<f32>()), &["reading", "within a capture"]);
    assert_refused(gpu().capture(|| gpu().precompile(|| Ok(()))), &["one capture at a time"]);
    submit(gpu(), |encoder| assert_refused(gpu().capture(|| empty.replay(encoder)), &["`run`"]));
    assert!(catch_unwind(AssertUnwindSafe(|| gpu().capture::<()>(|| panic!("the caller's own fault")))).is_err());
    assert_eq!(values(&x.add(&x)?), [2.0]);
    Ok(())
}

#[test]
fn pending_reads_arrive_unpolled_with_the_values_of_their_moment() -> Result<()> {
    let x = counting(gpu(), &[2, 2]);
    let (first, abandoned) = (x.transpose(0, 1)?.start_read()?, x.start_read::<f32>()?);
    drop(abandoned);
    x.copy_from(&x.add(&x)?)?;
    assert_eq!(collect(x.start_read()?), [0.0, 2.0, 4.0, 6.0]);
    assert_eq!(collect(first), [0.0, 2.0, 1.0, 3.0]);
    assert_eq!(collect(x.narrow(0, 0, 0)?.start_read()?), [0.0; 0]);
    assert_refused(x.start_read::<u32>(), &["element type"]);
    Ok(())
}

#[test]
fn a_replay_into_another_devices_encoder_is_refused() -> Result<()> {
    let x = vector(gpu(), &[1.0]);
    let (sequence, _) = gpu().capture(|| x.add(&x))?;
    submit(&untuned().build()?, |encoder| assert_refused(sequence.replay(encoder), &["another device"]));
    Ok(())
}

#[test]
fn measuring_within_a_capture_adds_nothing_to_it() -> Result<()> {
    let gpu = untuned().build()?;
    let x = vector(&gpu, &[1.0]);
    let (sequence, _) = gpu.capture(|| {
        Profiler::start(&gpu, &Roofs::new(1.0, 1.0)?)?.finish()?;
        Survey::new(&gpu).probes(&[]).quick(true).cases(["add:4x4"]).run()?;
        x.add(&x)
    })?;
    assert_eq!(sequence.dispatches(), 1);
    Ok(())
}

#[test]
fn a_capture_finds_a_spare_buffer_of_a_near_size_however_many_results_it_keeps() -> Result<()> {
    let gpu = untuned().build()?;
    let x = counting(&gpu, &[64]);
    let quadrupled = |len| x.narrow(0, 0, len).and_then(|x| x.add(&x)).and_then(|x| x.add(&x));
    let (sequence, kept) = gpu.capture(|| (1..=64).map(quadrupled).collect::<Result<Vec<_>>>())?;
    assert_eq!(gpu.statistics().buffers_created(), 1 + 64 + 1);
    sequence.run()?;
    assert!(kept.iter().all(|result| values(result).into_iter().eq((0..result.len()).map(|index| 4.0 * index as f32))));
    Ok(())
}
