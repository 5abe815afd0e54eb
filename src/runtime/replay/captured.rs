//! The commands of a capture, and the memory that they use.

use std::collections::HashMap;

use crate::runtime::Buffer;
use crate::runtime::submit::command::Command;

#[derive(Default)]
pub(crate) struct Captured {
    /// Each with its estimated seconds.
    pub commands: Vec<(f64, Command)>,
    /// Every buffer that the commands use, so that the pool gives none to other work.
    pub held: HashMap<wgpu::Buffer, Buffer>,
    /// Those of `held` that were allocated for this capture. Its later commands may reuse them.
    own: Vec<wgpu::Buffer>,
}

impl Captured {
    pub fn hold(&mut self, buffer: &Buffer) {
        self.held.entry(buffer.contents().raw().clone()).or_insert_with(|| buffer.clone());
    }

    /// Holds a buffer that was allocated for this capture.
    pub fn own(&mut self, buffer: &Buffer) {
        self.hold(buffer);
        self.own.push(buffer.contents().raw().clone());
    }

    /// One of its own buffers whose tensors are all dropped.
    pub fn reusable(&self, bytes: u64) -> Option<Buffer> {
        let mut own = self.own.iter().rev().map(|raw| &self.held[raw]);
        own.find(|buffer| buffer.bytes() == bytes && buffer.is_alone()).cloned()
    }
}
