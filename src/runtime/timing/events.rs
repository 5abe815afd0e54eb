//! Timing each dispatch on its own, for a profile.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use web_time::Instant;

use crate::runtime::device::scope::checked;
use crate::runtime::submit::command::RecordedDispatch;
use crate::runtime::{Clock, Gpu, Kernel};
use crate::{Cost, Error, Result};

/// Two timestamps each fill the largest query set.
const EVENTS_A_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// One dispatch that ran.
#[derive(Clone, Debug)]
pub struct Event {
    pub kernel: Kernel,
    pub cost: Cost,
    /// False for the later pieces of a launch that was cut.
    pub starts_call: bool,
    /// From the first event's start.
    pub start_seconds: f64,
    pub seconds: f64,
}

/// The events so far, which a batch holds while it is profiled.
#[derive(Debug)]
pub(crate) struct Recorder {
    clock: Clock,
    start: Instant,
    events: Vec<Event>,
    query_sets: Vec<wgpu::QuerySet>,
    /// Why some dispatch could not be timed.
    fault: Option<Error>,
}

impl Recorder {
    /// Notes a dispatch that is being encoded, and gives the timestamps for its pass if the device's clock is in use.
    pub fn next_pass(
        &mut self,
        device: &wgpu::Device,
        launch: &RecordedDispatch,
    ) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let (kernel, index) = (launch.step.pipeline.kernel.clone(), (self.events.len() % EVENTS_A_SET) as u32);
        let (cost, starts_call) = (launch.step.cost, launch.step.starts_call);
        self.events.push(Event { kernel, cost, starts_call, start_seconds: 0.0, seconds: 0.0 });
        if self.clock == Clock::Wall || self.fault.is_some() {
            return None;
        }
        if index == 0 {
            let count = wgpu::QUERY_SET_MAX_QUERIES;
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
            let created = checked(device, || device.create_query_set(&descriptor));
            let created =
                created.map_err(|refusal| self.fault = Some(refusal.during("making room for more timestamps")));
            self.query_sets.push(created.ok()?);
        }
        Some(wgpu::ComputePassTimestampWrites {
            query_set: self.query_sets.last()?,
            beginning_of_pass_write_index: Some(2 * index),
            end_of_pass_write_index: Some(2 * index + 1),
        })
    }

    /// Whether each dispatch must be waited for, and its time given to [`ended`](Self::ended).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn needs_waits(&self) -> bool {
        self.clock == Clock::Wall
    }

    /// Times the newest event, which was submitted at `submitted` and has just ended.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn ended(&mut self, submitted: Instant) {
        // An event from before then belongs to another dispatch, and this one was dropped.
        if let Some(event) = self.events.last_mut().filter(|event| event.seconds == 0.0) {
            (event.start_seconds, event.seconds) =
                ((submitted - self.start).as_secs_f64(), submitted.elapsed().as_secs_f64());
        }
    }
}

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
        batch.recorder =
            Some(Recorder { clock, start: Instant::now(), events: Vec::new(), query_sets: Vec::new(), fault: None });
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
        let Recorder { start, mut events, query_sets, fault, .. } =
            recorder.expect("only its recording ends a recorder");
        flushed?;
        fault.map_or(Ok(()), Err)?;
        gpu.sync_async().await?;

        let wall_seconds = start.elapsed().as_secs_f64();
        let seconds_per_tick = f64::from(gpu.context().queue.get_timestamp_period()) * 1e-9;
        let mut first_tick = None;
        for (queries, events) in query_sets.into_iter().zip(events.chunks_mut(EVENTS_A_SET)) {
            let ticks = gpu.read_ticks(queries, events.len() as u32).await?;
            for (event, pass) in events.iter_mut().zip(ticks.chunks_exact(2)) {
                let seconds = |from: u64, to: u64| to.checked_sub(from).map(|ticks| ticks as f64 * seconds_per_tick);
                event.start_seconds = seconds(*first_tick.get_or_insert(pass[0]), pass[0]).unwrap_or(0.0);
                event.seconds = (seconds(pass[0], pass[1]).filter(|&seconds| seconds <= wall_seconds * 1.02))
                    .ok_or_else(|| failure("the device's timestamps disagree with the wall clock"))?;
            }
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
