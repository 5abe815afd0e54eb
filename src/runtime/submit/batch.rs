//! Collecting commands into submissions that are large enough to be cheap and short enough for a watchdog.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use web_time::Instant;

use crate::Result;
use crate::runtime::device::scope::{Refusal, checked};
use crate::runtime::device::waiting::{Signal, Submission, Watch};
use crate::runtime::memory::buffer::Contents;
use crate::runtime::memory::ledger::{Charge, Memory};
use crate::runtime::memory::pool::Pool;
use crate::runtime::memory::staging::{PARAMS_BYTES, Staging};
use crate::runtime::submit::bind_groups::BindGroups;
use crate::runtime::submit::claims::Claim;
use crate::runtime::submit::command::Command;
use crate::runtime::submit::encode::encode;
use crate::runtime::submit::pacing::Load;
use crate::runtime::submit::packing::Packing;
use crate::runtime::submit::speedometer::Speedometer;
use crate::runtime::submit::verdicts::Verdicts;
use crate::runtime::timing::clock::Stopwatch;
use crate::runtime::timing::events::Recorder;
use crate::runtime::{Binding, Params};

/// The uploads at which a submission is closed.
const MAX_STAGED_BYTES: usize = 8 << 20;

/// The unfinished submissions beyond which recording waits, which bounds the memory that they hold.
const MAX_IN_FLIGHT: usize = 4;

/// The commands recorded so far, and the submissions that have not ended.
#[derive(Debug)]
pub(crate) struct Batch {
    device: wgpu::Device,
    queue: wgpu::Queue,
    watch: Arc<Watch>,
    /// Rewritten at the start of each submission.
    pub params: Memory,
    params_alignment: usize,
    bind_groups: Arc<Mutex<BindGroups>>,
    pool: Arc<Pool>,
    /// That of the handle which recorded last.
    pub max_commands: usize,
    commands: Vec<Command>,
    params_bytes: usize,
    load: Load,
    speedometer: Arc<Speedometer>,
    in_flight: VecDeque<(Submission, Signal)>,
    /// What is still to come of each operation that has let go of the batch between its submissions.
    pub claims: Vec<Claim>,
    pub staging: Staging,
    pub stopwatch: Option<Stopwatch>,
    pub recorder: Option<Recorder>,
    pub verdicts: Verdicts,
    pub submissions: u64,
    pub dispatches: u64,
}

impl Batch {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        watch: Arc<Watch>,
        pool: Arc<Pool>,
        speedometer: Arc<Speedometer>,
    ) -> Result<Self> {
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let staging = Staging::new(Arc::clone(&pool))?;
        let params = pool.create_other(PARAMS_BYTES as u64, usage, Charge::Reserve)?;
        let bind_groups = Arc::new(Mutex::new(BindGroups::new(device.clone(), wgpu::Buffer::clone(&params))));
        pool.tell_on_free(bind_groups.clone());
        Ok(Self {
            params_alignment: Packing::alignment(&device),
            bind_groups,
            params,
            pool,
            max_commands: usize::MAX,
            params_bytes: 0,
            device,
            queue,
            watch,
            commands: Vec::new(),
            load: Load::default(),
            speedometer,
            in_flight: VecDeque::new(),
            claims: Vec::new(),
            staging,
            stopwatch: None,
            recorder: None,
            verdicts: Verdicts::default(),
            submissions: 0,
            dispatches: 0,
        })
    }

    /// Records `command`, which should take `seconds`, and submits whenever a batch is full.
    ///
    /// If an earlier batch fails here, so does this call. `command` is then lost, and its outputs are marked.
    pub fn push(&mut self, command: Command, seconds: f64) -> Result<()> {
        #[cfg(not(target_arch = "wasm32"))]
        if self.recorder.as_ref().is_some_and(Recorder::needs_waits) && command.launch().is_some() {
            return self.run_alone(command);
        }
        let is_upload = matches!(command, Command::Upload { .. });
        // An upload is staged already, so it must go with the open batch.
        if !is_upload && self.load.lacks_room_for(seconds) {
            self.flush().inspect_err(|cause| command.spoil_outputs(cause))?;
        }
        if let Some(launch) = command.launch() {
            self.dispatches += 1;
            self.params_bytes += Packing::room_for(launch, self.params_alignment);
        }
        self.commands.push(command);
        self.load.add(seconds);
        let is_full = self.load.is_full(self.max_commands)
            || self.params_bytes + Params::MAX_BYTES > PARAMS_BYTES
            || self.staging.open_bytes() > MAX_STAGED_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Runs `dispatch` with nothing else on the device, and tells the recorder how long that took.
    #[cfg(not(target_arch = "wasm32"))]
    fn run_alone(&mut self, dispatch: Command) -> Result<()> {
        self.finish().inspect_err(|cause| dispatch.spoil_outputs(cause))?;
        self.dispatches += 1;
        self.commands.push(dispatch);
        let submitted = Instant::now();
        self.finish()?;
        self.recorder.iter_mut().for_each(|recorder| recorder.ended(submitted));
        Ok(())
    }

    /// Records a copy of `data`, which is at most one staging buffer long, to `into`.
    pub fn upload(&mut self, data: &[u8], into: Binding<Contents>) -> Result<()> {
        if self.staging.make_room(data.len()).is_err() {
            self.flush()?;
            self.wait_for_room(data.len())?;
        }
        let (staged, offset) = self.staging.write(&self.watch, data)?;
        self.push(Command::Upload { staged, offset, into }, 0.0)
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// Submits what is recorded, without waiting.
    pub fn flush(&mut self) -> Result<()> {
        let mut commands = std::mem::take(&mut self.commands);
        (self.load, self.params_bytes) = (Load::default(), 0);
        self.watch.check()?;
        let outcome = if commands.is_empty() {
            self.probe_if_idle()
        } else {
            // Whatever depends on failed work fails in its turn.
            commands.retain(|command| command.check_inputs().inspect_err(|cause| command.spoil_outputs(cause)).is_ok());
            self.submit(&commands).inspect_err(|cause| commands.iter().for_each(|command| command.spoil_outputs(cause)))
        };
        commands.clear();
        self.commands = commands;
        // A failure may have been that of a bind group.
        let forget_all = self.pool.take_has_freed() || outcome.is_err();
        self.bind_groups.lock().prune(forget_all);
        outcome
    }

    /// Submits what is recorded and waits for it. Other threads can record nothing meanwhile.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.latest().map_or(Ok(()), |(submission, done)| pollster::block_on(self.watch.wait(submission, &done)))
    }

    /// Gives back the memory that only waits to be used again.
    pub fn release_idle(&mut self) {
        self.staging.release_idle();
        self.bind_groups.lock().prune(true);
    }

    fn submit(&mut self, commands: &[Command]) -> Result<()> {
        let Packing { bytes: params, offsets } = Packing::of(commands, self.params_alignment);
        let staged_params = match params.len() {
            0 => None,
            _ => Some(self.wait_for_room(0).and_then(|()| self.staging.write(&self.watch, &params))?),
        };
        let flops = commands.iter().map(Command::known_flops).sum();
        let timed = self.speedometer.is_telling(flops).then(|| (Arc::clone(&self.speedometer), Instant::now()));
        let submitted = self.verdicts.ask(&self.device, self.submissions + 1, commands, || {
            self.staging.seal();
            let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            if let Some((staged, offset)) = &staged_params {
                encoder.copy_buffer_to_buffer(staged, *offset, &self.params, 0, params.len() as u64);
            }
            let bound = (&mut *self.bind_groups.lock(), &offsets[..]);
            encode(&self.device, &mut encoder, commands, bound, self.stopwatch.as_mut(), self.recorder.as_mut());
            let index = self.queue.submit([encoder.finish()]);
            self.staging.recall(&self.watch);
            index
        });
        let index = self.accepted(submitted)?;

        self.submissions += 1;
        let done = Signal::new();
        self.in_flight.retain(|(_, done)| !done.is_raised());
        self.in_flight.push_back((Submission { serial: self.submissions, index }, done.clone()));
        let note_ended = self.pool.ledger.note_submitted(self.submissions);
        self.queue.on_submitted_work_done(move || {
            if let Some((speedometer, start)) = timed {
                speedometer.note(flops, start, Instant::now());
            }
            note_ended();
            done.raise();
        });
        Ok(())
    }

    /// Asks whether the device is still there, if there is no work whose end would tell.
    fn probe_if_idle(&self) -> Result<()> {
        if self.in_flight() > 0 {
            return Ok(());
        }
        self.accepted(checked(&self.device, || self.queue.submit([]))).map(drop)
    }

    fn accepted<Index>(&self, submitted: Result<Option<Index>, Refusal>) -> Result<Option<Index>> {
        match submitted.map_err(|refusal| refusal.during("submitting a batch"))? {
            // A loss bypasses the error scopes, so a refusal that they did not see is one.
            None if cfg!(not(target_arch = "wasm32")) => Err(self.watch.lose("the queue refused a submission")),
            index => Ok(index),
        }
    }

    /// The last submission, if there has been one, and the signal of its end.
    pub fn latest(&self) -> Option<(Submission, Signal)> {
        self.in_flight.back().cloned()
    }

    /// The submission to wait for, if too many are unfinished.
    pub fn backlog(&self) -> Option<(Submission, Signal)> {
        self.in_flight.iter().rev().nth(MAX_IN_FLIGHT).filter(|(_, done)| !done.is_raised()).cloned()
    }

    /// The submissions that are not known to have ended.
    pub fn in_flight(&self) -> usize {
        self.in_flight.iter().filter(|(_, done)| !done.is_raised()).count()
    }

    /// Makes room to stage `bytes`. If there is no memory for another buffer, it waits for a submitted one.
    fn wait_for_room(&mut self, bytes: usize) -> Result<()> {
        let made = self.staging.make_room(bytes);
        #[cfg(not(target_arch = "wasm32"))]
        if let (Err(_), Some((submission, _)), Some(mapped)) = (&made, self.latest(), self.staging.next_return()) {
            pollster::block_on(self.watch.wait(submission, &mapped))?;
            return self.staging.make_room(bytes);
        }
        made
    }
}
