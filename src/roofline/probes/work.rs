//! One run of a probe, and what it must leave behind.

use std::collections::HashMap;

use crate::runtime::{Binding, Buffer, Dispatch, Kernel, Params};
use crate::{Cost, Error, Gpu, Result};

/// An output is checked in this many evenly spaced excerpts, the first and the last among them.
const EXCERPTS: usize = 12;
const EXCERPT_WORDS: usize = 256;

/// Dispatches, the bytes or operations that they stand for, and their expected results.
#[derive(Default)]
pub struct Work {
    pub dispatches: Vec<Dispatch<Buffer>>,
    pub amount: f64,
    pub expected: Vec<Expected>,
    /// How the kernel is shaped, for a report.
    pub shape: String,
}

impl Work {
    /// One dispatch with one output to check.
    pub fn single(dispatch: Dispatch<Buffer>, amount: f64, expected: Expected) -> Self {
        Self { dispatches: vec![dispatch], amount, expected: vec![expected], shape: String::new() }
    }

    pub fn shaped(self, shape: String) -> Self {
        Self { shape, ..self }
    }

    pub fn record(&self, gpu: &Gpu) -> Result<()> {
        self.dispatches.iter().try_for_each(|dispatch| record(gpu, dispatch))
    }

    /// Declares the cost for which the runtime expects `seconds`, so that it cuts and batches by the measured time.
    pub fn lasting(mut self, gpu: &Gpu, seconds: f64) -> Self {
        let flop = Cost::new(1.0, 0.0);
        let each = seconds / self.dispatches.len() as f64 / gpu.capabilities().estimated_seconds(flop);
        self.dispatches.iter_mut().for_each(|dispatch| dispatch.cost = flop * each);
        self
    }

    /// Zeroes the outputs. No probe's result is all zeros, so this is poison enough, and the device does it itself.
    pub fn poison(&self, gpu: &Gpu) -> Result<()> {
        self.expected.iter().try_for_each(|expected| gpu.clear(&expected.buffer))
    }

    pub async fn check(&self, gpu: &Gpu) -> Result<()> {
        for expected in &self.expected {
            expected.check(gpu).await?;
        }
        Ok(())
    }
}

/// A dispatch that binds whole buffers.
pub fn dispatch(
    kernel: Kernel,
    params: Params,
    inputs: &[&Buffer],
    outputs: &[&Buffer],
    groups: usize,
) -> Dispatch<Buffer> {
    let bind = |buffers: &[&Buffer]| {
        buffers.iter().map(|&buffer| Binding { buffer: buffer.clone(), offset: 0, size: buffer.bytes() }).collect()
    };
    let (inputs, outputs) = (bind(inputs), bind(outputs));
    Dispatch { kernel, params, inputs, outputs, groups: groups as u32, custom_grid: None, cost: Cost::default() }
}

pub fn record(gpu: &Gpu, dispatch: &Dispatch<Buffer>) -> Result<()> {
    let mut buffers = smallvec::SmallVec::new();
    let by_place = dispatch.clone().rebind(|buffer| {
        buffers.push(buffer);
        buffers.len() - 1
    });
    gpu.record(&gpu.program(vec![by_place], Vec::new())?, &mut buffers)
}

pub fn buffer_of<T: bytemuck::Pod>(gpu: &Gpu, values: &[T]) -> Result<Buffer> {
    let buffer = gpu.allocate(size_of_val(values) as u64)?;
    gpu.upload(&buffer, bytemuck::cast_slice(values))?;
    Ok(buffer)
}

pub async fn read_words(gpu: &Gpu, buffer: &Buffer, first: usize, count: usize) -> Result<Vec<u32>> {
    let mut words = Vec::with_capacity(count);
    let bytes = 4 * first as u64..4 * (first + count) as u64;
    gpu.download(buffer, bytes, |piece| words.extend(bytemuck::pod_collect_to_vec::<u8, u32>(piece))).await?;
    Ok(words)
}

pub fn wrong_result(detail: String) -> Error {
    Error::WrongResult { what: "the probe".into(), detail }
}

/// The first words of a buffer, as the host works them out.
pub struct Expected {
    buffer: Buffer,
    words: usize,
    period: usize,
    value: Box<dyn Fn(usize) -> f64>,
    /// For floats. Without one, the words are integers.
    tolerance: Option<f64>,
}

impl Expected {
    pub fn integers(buffer: &Buffer, words: usize, value: impl Fn(usize) -> u32 + 'static) -> Self {
        Self { tolerance: None, ..Self::floats(buffer, words, 0.0, move |index| value(index).into()) }
    }

    pub fn floats(buffer: &Buffer, words: usize, tolerance: f64, value: impl Fn(usize) -> f64 + 'static) -> Self {
        Self { buffer: buffer.clone(), words, period: words, value: Box::new(value), tolerance: Some(tolerance) }
    }

    /// Says that the values repeat, so that few need working out.
    pub fn repeating(self, period: usize) -> Self {
        Self { period, ..self }
    }

    async fn check(&self, gpu: &Gpu) -> Result<()> {
        let mut known = HashMap::new();
        for (first, count) in excerpts(self.words) {
            for (index, word) in (first..).zip(read_words(gpu, &self.buffer, first, count).await?) {
                let expected = *known.entry(index % self.period).or_insert_with_key(|&index| (self.value)(index));
                let got = if self.tolerance.is_some() { f32::from_bits(word).into() } else { f64::from(word) };
                if got.is_nan() || (got - expected).abs() > self.tolerance.unwrap_or(0.0) {
                    let hint = if word == 0 { ", so the device may not have run it" } else { "" };
                    return Err(wrong_result(format!("word {index} is {got} and should be {expected}{hint}")));
                }
            }
        }
        Ok(())
    }
}

/// The first word and the length of each part of an output that is checked.
fn excerpts(words: usize) -> Vec<(usize, usize)> {
    if words <= EXCERPTS * EXCERPT_WORDS {
        return vec![(0, words)];
    }
    let last = (words - EXCERPT_WORDS) as u64;
    (0..EXCERPTS as u64).map(|excerpt| ((last * excerpt / (EXCERPTS as u64 - 1)) as usize, EXCERPT_WORDS)).collect()
}

#[cfg(test)]
mod tests {
    use super::excerpts;

    #[test]
    fn both_ends_of_an_output_are_checked() {
        for words in [1, 3072, 3073, 1 << 28] {
            let excerpts = excerpts(words);
            let (first, count) = excerpts[excerpts.len() - 1];
            assert_eq!((excerpts[0].0, first + count), (0, words));
        }
    }
}
