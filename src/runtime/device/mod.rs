//! Adapters, what each can do, and catching the errors and the loss of a device.

pub(super) mod adapter;
pub(super) mod capabilities;
pub(super) mod family;
pub(super) mod heuristics;
pub(super) mod numbered;
pub(super) mod scope;
pub(super) mod waiting;
pub(super) mod workarounds;
