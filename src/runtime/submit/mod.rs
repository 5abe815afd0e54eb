//! Recording commands into batches, and submitting them to the queue.

pub(super) mod batch;
pub(super) mod command;
pub(super) mod custom;
pub(super) mod encode;
pub(super) mod pacing;
pub(super) mod packing;
pub(super) mod program;
pub(super) mod transfer;
pub(super) mod verdicts;
