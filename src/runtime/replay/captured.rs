//! The commands of a capture, and the memory that they use.

use std::sync::Arc;

use foldhash::HashMap;

use crate::runtime::memory::buffer::Spares;
use crate::runtime::memory::fate::Fate;
use crate::runtime::submit::command::Command;
use crate::runtime::{Buffer, Dispatch, Kernel};

#[derive(Default)]
pub(crate) struct Captured {
    pub fate: Fate,
    /// Whether the commands are kept for a sequence. `precompile` keeps none, and so holds no memory.
    pub keeps_work: bool,
    /// Each with its estimated seconds.
    pub commands: Vec<(f64, Command)>,
    /// For `precompile`: a dispatch of each kernel.
    pub uncompiled: HashMap<Kernel, Dispatch<usize>>,
    /// Every buffer that the commands use, by its number, so that the pool gives none to other work.
    pub held: HashMap<u64, Buffer>,
    /// Those that were allocated for this capture, and that its later commands may reuse.
    spares: Arc<Spares>,
}

impl Captured {
    pub fn new(keeps_work: bool) -> Self {
        Self { keeps_work, ..Self::default() }
    }

    pub fn add(&mut self, seconds: f64, command: Command) {
        command.outputs().iter().for_each(|output| output.note_written_in(&self.fate));
        self.commands.extend(self.keeps_work.then_some((seconds, command)));
    }

    pub fn add_uncompiled(&mut self, dispatch: &Dispatch<usize>, buffers: &[Buffer]) {
        dispatch.outputs.iter().for_each(|output| buffers[output.buffer].contents().note_written_in(&self.fate));
        self.uncompiled.entry(dispatch.kernel.clone()).or_insert_with(|| dispatch.clone());
    }

    pub fn hold(&mut self, buffer: &Buffer) {
        if self.keeps_work {
            self.held.entry(buffer.contents().number()).or_insert_with(|| buffer.head_lease().clone());
        }
    }

    /// Takes over a new `buffer`, and gives the lease for its first tensor.
    pub fn own(&mut self, buffer: &Buffer) -> Buffer {
        buffer.contents().note_made_in(&self.fate);
        self.hold(buffer);
        if self.keeps_work { buffer.sublet(buffer.bytes(), &self.spares) } else { buffer.clone() }
    }

    /// A lease of `bytes` on one of its own buffers of `size` whose tensors are all dropped.
    pub fn reuse(&self, bytes: u64, size: u64) -> Option<Buffer> {
        let spare = self.spares.lock().get_mut(&size)?.pop()?;
        Some(spare.sublet(bytes, &self.spares))
    }
}
