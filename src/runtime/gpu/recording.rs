//! Recording an event for each dispatch, for a profile.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::sync::Arc;

use super::Gpu;
use crate::runtime::timing::events::{EVENTS_A_SET, Recorder};
use crate::runtime::{Buffer, Clock, Event};
use crate::{Error, Result};

/// Keeps a device recording events until it is finished or dropped.
#[derive(Debug)]
pub struct Recording(Option<Gpu>);

#[doc(hidden)]
impl Gpu {
    /// Starts timing each dispatch by `clock`.
    pub fn record_events(&self, clock: Clock) -> Result<Recording> {
        if clock == Clock::Wall && cfg!(target_arch = "wasm32") {
            return Err(failure("the browser gives no timestamps that agree with the wall clock"));
        }
        let mut batch = self.context().batch.lock();
        refuse_second(batch.recorder.as_ref())?;
        batch.flush()?;
        batch.recorder = Some(Recorder::new(clock, Arc::clone(&self.context().pool), self.capabilities().workarounds));
        Ok(Recording(Some(self.clone())))
    }

    pub(crate) fn check_not_recording(&self) -> Result<()> {
        refuse_second(self.context().batch.lock().recorder.as_ref())
    }
}

fn refuse_second(recorder: Option<&Recorder>) -> Result<()> {
    recorder.map_or(Ok(()), |_| {
        Err(Error::invalid("Profiler", "a device that is being profiled", "one profiler at a time"))
    })
}

fn failure(reason: &str) -> Error {
    Error::Device { action: "profiling".into(), reason: reason.into() }
}

impl Recording {
    /// Waits for the work, and gives its events in order.
    pub async fn finish(mut self) -> Result<Vec<Event>> {
        let gpu = self.0.take().expect("only finishing takes the device");
        let (flushed, recorder) = {
            let mut batch = gpu.context().batch.lock();
            (batch.flush(), batch.recorder.take())
        };
        let Recorder { start, mut events, resolved, query_sets, fault, .. } =
            recorder.expect("only its recording ends a recorder");
        flushed?;
        fault.map_or(Ok(()), Err)?;
        gpu.sync_async().await?;

        let wall_seconds = start.elapsed().as_secs_f64();
        let seconds_per_tick = f64::from(gpu.context().queue.get_timestamp_period()) * 1e-9;
        let mut ticks = Vec::new();
        for memory in resolved {
            ticks.extend(gpu.download_ticks(&Buffer::unpooled(memory)).await?);
        }
        for queries in query_sets {
            let passes = (events.len() - ticks.len() / 2).min(EVENTS_A_SET);
            ticks.extend(gpu.read_ticks(queries, passes as u32).await?);
        }
        for (event, pass) in events.iter_mut().zip(ticks.chunks_exact(2)) {
            let seconds = |from: u64, to: u64| to.checked_sub(from).map(|ticks| ticks as f64 * seconds_per_tick);
            event.start_seconds = seconds(ticks[0], pass[0]).unwrap_or(0.0);
            event.seconds = (seconds(pass[0], pass[1]).filter(|&seconds| seconds <= wall_seconds * 1.02))
                .ok_or_else(|| failure("the device's timestamps disagree with the wall clock"))?;
        }
        let origin = events.first().map_or(0.0, |event| event.start_seconds);
        events.iter_mut().for_each(|event| event.start_seconds -= origin);
        Ok(events)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(gpu) = &self.0 {
            gpu.context().batch.lock().recorder = None;
        }
    }
}
