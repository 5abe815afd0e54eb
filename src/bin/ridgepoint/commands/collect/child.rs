//! Running a program that may crash or hang, for no longer than it is allowed.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use crate::stop;

const LONGEST_GRACE: Duration = Duration::from_secs(30);
const POLLING_INTERVAL: Duration = Duration::from_millis(50);

/// The time that a program may take. Its last part is a grace period, in which to stop and write what was found.
#[derive(Clone, Copy)]
pub struct Allowance(pub Duration);

impl Allowance {
    pub fn for_work(self) -> Duration {
        self.0 - self.grace()
    }

    fn grace(self) -> Duration {
        (self.0 / 5).min(LONGEST_GRACE)
    }
}

pub enum Ending {
    Finished,
    /// It ended in its grace period, after the time ran out or Ctrl-C.
    CutOff,
    Failed,
    Crashed(ExitStatus),
    /// It outlasted its grace period.
    Killed,
    /// With the reason.
    NotRun(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finished => "finished",
            Self::CutOff => "cut off",
            Self::Failed => "failed",
            Self::Crashed(_) => "crashed",
            Self::Killed => "killed",
            Self::NotRun(_) => "not run",
        })
    }
}

/// Runs `command`. It is asked to stop by the end of its standard input.
pub fn run(mut command: Command, allowance: Allowance) -> io::Result<Ending> {
    if stop::is_requested() {
        return Ok(Ending::NotRun("interrupted".into()));
    }
    if allowance.0.is_zero() {
        return Ok(Ending::NotRun("no time was left".into()));
    }
    let mut child = match command.stdin(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => {
            return Ok(Ending::NotRun(format!("could not start {}: {error}", command.get_program().display())));
        }
    };
    if let Some(status) = wait(&mut child, allowance.for_work(), stop::is_requested)? {
        return Ok(judge(status, stop::is_requested()));
    }
    drop(child.stdin.take());
    if let Some(status) = wait(&mut child, allowance.grace(), || false)? {
        return Ok(judge(status, true));
    }
    // It is not waited for, since a process that is stuck in a driver may never end.
    child.kill()?;
    Ok(Ending::Killed)
}

/// The child's status, unless `limit` passes or `gives_up` holds first.
fn wait(child: &mut Child, limit: Duration, gives_up: fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let (status, left) = (child.try_wait()?, limit.saturating_sub(start.elapsed()));
        if status.is_some() || left.is_zero() || gives_up() {
            return Ok(status);
        }
        thread::sleep(left.min(POLLING_INTERVAL));
    }
}

fn judge(status: ExitStatus, was_asked_to_stop: bool) -> Ending {
    match status.code() {
        // Ctrl-C reaches the child too, which may die of it.
        _ if stop::is_requested() => Ending::CutOff,
        Some(0 | 1) if was_asked_to_stop => Ending::CutOff,
        Some(0) => Ending::Finished,
        Some(1 | 2) => Ending::Failed,
        _ => Ending::Crashed(status),
    }
}
