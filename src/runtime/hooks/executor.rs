//! Running a handle's work on something other than its device, such as the simulator.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::fmt::Debug;
use std::ops::Range;

use crate::runtime::Dispatch;

/// Holds the contents of buffers, which it knows by number, and runs dispatches on them in the order given.
pub trait Executor: Debug + Send + Sync {
    /// Gives `buffer` room for `bytes` with undefined contents. A number comes again once its tensors are dropped.
    fn allocate(&self, buffer: u64, bytes: u64);

    /// Writes `data` to the start of `buffer`.
    fn write(&self, buffer: u64, data: &[u8]);

    fn clear(&self, buffer: u64);

    /// Fails with what the kernel did wrong.
    fn dispatch(&self, dispatch: &Dispatch<u64>) -> Result<(), String>;

    fn read(&self, buffer: u64, range: Range<u64>) -> Vec<u8>;
}
