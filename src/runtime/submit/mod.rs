//! Recording commands into batches, and submitting them to the queue.

pub(super) mod batch;
pub(super) mod bind_groups;
pub(super) mod claims;
pub(super) mod command;
pub(super) mod encode;
pub(super) mod pacing;
pub(super) mod packing;
pub(super) mod programs;
pub(super) mod speedometer;
pub(super) mod verdicts;
