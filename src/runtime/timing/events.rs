//! Timing each dispatch on its own, for a profile.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::collections::VecDeque;
use std::sync::Arc;

use web_time::Instant;

use super::queries::Queries;
use crate::runtime::memory::ledger::{Charge, Memory};
use crate::runtime::memory::pool::Pool;
use crate::runtime::shader::compiled::CompiledDispatch;
use crate::runtime::{Clock, Kernel, Workarounds};
use crate::{Cost, Error, Result};

/// Two timestamps each fill the largest query set.
pub(crate) const EVENTS_A_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

/// The query sets that take turns. They hold more events than a submission does, so the oldest is always submitted.
const MAX_SETS: usize = 4;

/// That of a buffer into which timestamps are resolved, to be read.
pub(crate) const FOR_TICKS: wgpu::BufferUsages = wgpu::BufferUsages::QUERY_RESOLVE.union(wgpu::BufferUsages::COPY_SRC);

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
    pool: Arc<Pool>,
    workarounds: Workarounds,
    pub start: Instant,
    pub events: Vec<Event>,
    /// The timestamps of the earliest events, a set to a buffer.
    pub resolved: Vec<Memory>,
    /// Those of the others, the oldest first.
    pub query_sets: VecDeque<Queries>,
    /// Why some dispatch could not be timed.
    pub fault: Option<Error>,
}

impl Recorder {
    pub fn new(clock: Clock, pool: Arc<Pool>, workarounds: Workarounds) -> Self {
        let (events, resolved, query_sets) = Default::default();
        Self { clock, pool, workarounds, start: Instant::now(), events, resolved, query_sets, fault: None }
    }

    /// Notes a dispatch that is being encoded, and gives the timestamps for its pass if the device's clock is in use.
    pub fn next_pass(
        &mut self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        step: &CompiledDispatch,
    ) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let (kernel, index) = (step.pipeline.kernel.clone(), (self.events.len() % EVENTS_A_SET) as u32);
        let (cost, starts_call) = (step.cost, step.starts_call);
        self.events.push(Event { kernel, cost, starts_call, start_seconds: 0.0, seconds: 0.0 });
        if self.clock == Clock::Wall || self.fault.is_some() {
            return None;
        }
        if index == 0 {
            let next = self.next_set(device, encoder).map_err(|cause| self.fault = Some(cause)).ok()?;
            self.query_sets.push_back(next);
        }
        Some(self.query_sets.back()?.around_pass(index))
    }

    /// A new set, or the oldest one with its timestamps moved to a buffer.
    fn next_set(&mut self, device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder) -> Result<Queries> {
        if self.query_sets.len() < MAX_SETS {
            let created = Queries::new(device, EVENTS_A_SET as u32, self.workarounds);
            return created.map_err(|refusal| refusal.during("making room for more timestamps"));
        }
        let ticks = self.pool.create_other(16 * EVENTS_A_SET as u64, FOR_TICKS, Charge::Limited)?;
        let oldest = self.query_sets.pop_front().expect("there are several");
        encoder.resolve_query_set(&oldest, 0..oldest.count(), &ticks, 0);
        self.resolved.push(ticks);
        Ok(oldest)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::memory::ledger::Ledger;

    #[test]
    fn any_number_of_events_takes_few_query_sets() {
        let required_features = wgpu::Features::TIMESTAMP_QUERY;
        let (device, _queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor { required_features, ..Default::default() });
        let pool = Arc::new(Pool::new(0, Ledger::new(device.clone(), u64::MAX, false)));
        let mut recorder = Recorder::new(Clock::Device, pool, Workarounds::NONE);
        let (mut encoder, mut distinct) = (device.create_command_encoder(&Default::default()), Vec::new());
        for _ in 0..40 {
            let next = recorder.next_set(&device, &mut encoder).unwrap();
            distinct.extend((!distinct.contains(&*next)).then(|| wgpu::QuerySet::clone(&next)));
            recorder.query_sets.push_back(next);
        }
        assert_eq!((distinct.len(), recorder.resolved.len()), (MAX_SETS, 40 - MAX_SETS));
    }
}
