//! Plans whose kernels are compiled, and keeping them for calls that come again.

use std::hash::Hasher;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use smallvec::SmallVec;

use crate::runtime::Dispatch;
use crate::runtime::shader::compiled::CompiledDispatch;

/// Calls whose sizes or scalars keep changing leave programs that are never used again.
const MAX_KEPT: usize = 2048;

/// A longer program is seldom run twice, and its planning is nothing beside its work.
const MAX_KEPT_STEPS: usize = 16;

/// The work of one call, ready to run on any buffers of the right sizes. Its scratch follows them in the list.
#[derive(Debug, PartialEq)]
pub(crate) struct Program {
    pub steps: Vec<Arc<CompiledDispatch>>,
    /// What stands in for the steps on a handle with an [`Executor`](crate::runtime::Executor), and in `precompile`.
    pub uncompiled: Vec<Dispatch<usize>>,
    pub scratch_bytes: Vec<u64>,
}

/// Everything that a plan depends on. Whatever is hashed into it is kept whole, so two calls cannot collide.
#[derive(Debug, Default)]
pub struct ProgramKey(SmallVec<[u64; 64]>);

impl Hasher for ProgramKey {
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        self.0.extend(bytes.chunks(8).map(|word| word.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))));
    }

    fn write_usize(&mut self, value: usize) {
        self.0.push(value as u64);
    }

    fn write_isize(&mut self, value: isize) {
        self.0.push(value as u64);
    }

    fn write_u64(&mut self, value: u64) {
        self.0.push(value);
    }

    fn write_u32(&mut self, value: u32) {
        self.0.push(value.into());
    }

    fn write_u8(&mut self, value: u8) {
        self.0.push(value.into());
    }

    fn finish(&self) -> u64 {
        self.0.iter().fold(0, |hash, word| hash.rotate_left(5) ^ word)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Programs(RwLock<HashMap<Box<[u64]>, Arc<Program>>>);

impl Programs {
    pub fn get(&self, key: &ProgramKey) -> Option<Arc<Program>> {
        self.0.read().get(&key.0[..]).cloned()
    }

    pub fn offer(&self, key: &ProgramKey, program: &Arc<Program>) {
        if program.steps.len() <= MAX_KEPT_STEPS {
            let mut kept = self.0.write();
            if kept.len() == MAX_KEPT {
                kept.clear();
            }
            kept.insert(key.0[..].into(), Arc::clone(program));
        }
    }
}
