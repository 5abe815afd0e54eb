//! The request to end a long command early, with what it has found.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{io, mem, process, thread};

static IS_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn flag() -> Arc<AtomicBool> {
    Arc::clone(&IS_REQUESTED)
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

/// Makes Ctrl-C the request. A second one ends the process.
pub fn on_ctrl_c() {
    let mut was_pressed = false;
    // Without a handler, Ctrl-C still ends the process.
    let _ = ctrlc::set_handler(move || {
        if mem::replace(&mut was_pressed, true) {
            process::exit(1);
        }
        IS_REQUESTED.store(true, Ordering::Relaxed);
    });
}

/// Makes the end of standard input the request. A parent can send that on every system, and does so by dying too.
pub fn at_end_of_input() {
    thread::spawn(|| {
        // Input that cannot be read has ended as well.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        IS_REQUESTED.store(true, Ordering::Relaxed);
    });
}
