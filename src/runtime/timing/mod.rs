//! Timing a stretch of work, or each of its dispatches.

pub(super) mod clock;
pub(super) mod events;
pub(super) mod queries;
