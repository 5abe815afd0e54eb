//! Whether the work of a capture can still run. What was made or changed within the capture asks this later.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Clones stand for the same capture.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fate(Arc<AtomicBool>);

impl Fate {
    pub fn discard(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the capture has ended with no sequence, as `precompile` always does.
    pub fn is_discarded(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl PartialEq for Fate {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
