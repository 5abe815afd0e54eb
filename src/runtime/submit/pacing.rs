//! When a submission is closed, going by the estimated time of its commands.

use crate::runtime::shader::dispatch::SUBMISSION_SECONDS;
use crate::runtime::{Capabilities, Dispatch, Speedup};

/// What an open submission holds.
#[derive(Debug, Default)]
pub(crate) struct Load {
    commands: usize,
    seconds: f64,
}

impl Load {
    /// Whether a command that takes `seconds` must go into the next submission instead.
    pub fn lacks_room_for(&self, seconds: f64) -> bool {
        self.commands > 0 && self.seconds + seconds > SUBMISSION_SECONDS
    }

    pub fn add(&mut self, seconds: f64) {
        (self.commands, self.seconds) = (self.commands + 1, self.seconds + seconds);
    }

    pub fn is_full(&self, max_commands: usize) -> bool {
        self.commands >= max_commands || self.seconds >= 0.75 * SUBMISSION_SECONDS
    }
}

/// The submissions that `dispatches` take if nothing is read between them.
pub fn count_submissions<'a>(
    dispatches: impl Iterator<Item = &'a Dispatch<()>>,
    capabilities: &Capabilities,
    speedup: Speedup,
) -> usize {
    let (mut open, mut count) = (Load::default(), 0);
    for seconds in dispatches.map(|dispatch| speedup.estimated_seconds(dispatch.cost, capabilities)) {
        if count == 0 || open.is_full(capabilities.heuristics().max_commands) || open.lacks_room_for(seconds) {
            (open, count) = (Load::default(), count + 1);
        }
        open.add(seconds);
    }
    count
}
