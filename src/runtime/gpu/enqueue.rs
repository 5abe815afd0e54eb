//! Adding commands to the batch, at a pace that the device can follow.

use parking_lot::MutexGuard;

use super::Gpu;
use crate::Result;
use crate::runtime::device::waiting::{Signal, Submission};
use crate::runtime::submit::batch::Batch;
use crate::runtime::submit::claims::Claim;
use crate::runtime::submit::command::Command;

/// The commands of one operation, each with its estimated seconds.
pub(super) trait Commands: ExactSizeIterator<Item = (f64, Command)> {}

impl<T: ExactSizeIterator<Item = (f64, Command)>> Commands for T {}

impl Gpu {
    /// Adds `commands` to this thread's capture, or else to the batch.
    pub(super) fn enqueue(&self, mut commands: impl Commands) -> Result<()> {
        let captured =
            self.in_capture(|capture| commands.by_ref().for_each(|(time, command)| capture.add(time, command)));
        if captured.is_some() || commands.len() == 0 {
            return self.check_alive();
        }
        self.with_batch(|batch| {
            if batch.claims.is_empty() {
                fill_submission(batch, &mut commands)?;
            }
            if commands.len() == 0 { Ok(()) } else { self.enqueue_in_turns(batch, commands.collect()) }
        })
    }

    /// One operation may be hundreds of submissions. Between them it waits for the device, and lets other threads in.
    fn enqueue_in_turns(&self, batch: &mut MutexGuard<'_, Batch>, commands: Vec<(f64, Command)>) -> Result<()> {
        let (claim, ended) = (Claim::of(commands.iter().map(|(_, command)| command)), &self.context.claim_ended);
        ended.wait_while(batch, |batch| batch.claims.iter().any(|other| other.conflicts_with(&claim)));
        batch.claims.push(claim.clone());
        let (mut commands, mut outcome) = (commands.into_iter(), Ok(()));
        while commands.len() > 0 && outcome.is_ok() {
            let backlog = batch.backlog();
            // Only a lost device ends the wait early, and then nothing can be read.
            let waited = MutexGuard::unlocked_fair(batch, || self.wait_for(backlog));
            outcome = waited.and_then(|()| fill_submission(batch, &mut commands));
        }
        batch.claims.retain(|other| *other != claim);
        ended.notify_all();
        outcome
    }

    /// Records through `record`, and then waits if the device has fallen too far behind.
    pub(super) fn with_batch(&self, record: impl FnOnce(&mut MutexGuard<'_, Batch>) -> Result<()>) -> Result<()> {
        self.check_alive()?;
        let mut batch = self.context.batch.lock();
        batch.max_commands = self.capabilities().heuristics().max_commands;
        record(&mut batch)?;
        let backlog = batch.backlog();
        // Another thread's async call must not find the lock held for as long as this one waits.
        drop(batch);
        self.wait_for(backlog)
    }

    /// Blocks until `backlog` has ended. A browser's thread cannot.
    fn wait_for(&self, backlog: Option<(Submission, Signal)>) -> Result<()> {
        match backlog.filter(|_| !self.overrides.never_waits) {
            #[cfg(not(target_arch = "wasm32"))]
            Some((submission, done)) => pollster::block_on(self.context.watch.wait(submission, &done)),
            _ => Ok(()),
        }
    }

    /// Like [`flush`](Self::flush), but it leaves the queue alone if nothing is recorded.
    pub(crate) fn flush_recorded(&self) -> Result<()> {
        let mut batch = self.context.batch.lock();
        if batch.is_empty() { self.check_alive() } else { batch.flush() }
    }
}

/// Records `commands` until they end or the batch is submitted. If it fails, the outputs of the rest are marked too.
fn fill_submission(batch: &mut Batch, commands: &mut impl Commands) -> Result<()> {
    let submitted = batch.submissions;
    while batch.submissions == submitted
        && let Some((seconds, command)) = commands.next()
    {
        let pushed = batch.push(command, seconds);
        pushed.inspect_err(|cause| commands.for_each(|(_, lost)| lost.spoil_outputs(cause)))?;
    }
    Ok(())
}
