//! Timing each dispatch on its own, for a profile.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use web_time::Instant;

use crate::runtime::device::scope::checked;
use crate::runtime::shader::compiled::CompiledDispatch;
use crate::runtime::{Clock, Kernel};
use crate::{Cost, Error};

/// Two timestamps each fill the largest query set.
pub(crate) const EVENTS_A_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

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
    pub start: Instant,
    pub events: Vec<Event>,
    pub query_sets: Vec<wgpu::QuerySet>,
    /// Why some dispatch could not be timed.
    pub fault: Option<Error>,
}

impl Recorder {
    pub fn new(clock: Clock) -> Self {
        Self { clock, start: Instant::now(), events: Vec::new(), query_sets: Vec::new(), fault: None }
    }

    /// Notes a dispatch that is being encoded, and gives the timestamps for its pass if the device's clock is in use.
    pub fn next_pass(
        &mut self,
        device: &wgpu::Device,
        step: &CompiledDispatch,
    ) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let (kernel, index) = (step.pipeline.kernel.clone(), (self.events.len() % EVENTS_A_SET) as u32);
        let (cost, starts_call) = (step.cost, step.starts_call);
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
