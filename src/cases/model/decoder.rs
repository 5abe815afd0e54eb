//! The forward pass, with the calls that a real model makes.

use super::Shape;
use crate::cases::Input;
use crate::runtime::Trace;
use crate::{Activation, Attention, DType, Gpu, KvCache, Matmul, Precision, Result, RopeLayout, Tensor};

const EPSILON: f32 = 1e-5;
const ROPE_BASE: f32 = 10_000.0;

/// A model of some [`Shape`] on random weights, under [`Precision::Fast`] and with an f16 cache.
pub struct Decoder {
    shape: Shape,
    layers: Vec<Layer>,
    norm: Tensor,
    head: Tensor,
    /// They stand for the embeddings of the tokens, a row for each position.
    inputs: Tensor,
    cos: Tensor,
    sin: Tensor,
    position: usize,
}

/// Each matrix is a transposed view of `[outputs, inputs]`, as it is for a model from a file.
struct Layer {
    matrices: Vec<Tensor>,
    gate: Option<Tensor>,
    cache: KvCache,
}

impl Decoder {
    /// A model with room for `context` tokens.
    pub fn new(gpu: &Gpu, shape: &Shape, context: usize) -> Result<Self> {
        let random = |sizes: &[usize], dtype| Input::random(sizes, dtype).upload_for_timing(gpu);
        let matrix = |(sizes, dtype): ([usize; 2], DType)| random(&sizes, dtype)?.transpose(0, 1);
        let layer = |dtypes: &[DType; 6]| {
            let matrices: Vec<_> = shape.matrices().into_iter().zip(*dtypes).collect();
            let [.., up, _] = matrices[..] else { unreachable!("there are six") };
            Ok(Layer {
                gate: shape.gated.then(|| matrix(up)).transpose()?,
                matrices: matrices.into_iter().map(matrix).collect::<Result<_>>()?,
                cache: KvCache::new(gpu, &[1, shape.kv_heads, context, shape.head_size], DType::F16)?,
            })
        };
        let (cos, sin) = Tensor::rope_tables(gpu, context, shape.head_size, ROPE_BASE)?;
        Ok(Self {
            layers: shape.layers.iter().map(layer).collect::<Result<_>>()?,
            norm: random(&[shape.hidden], DType::F32)?,
            head: matrix(([shape.vocabulary, shape.hidden], shape.head))?,
            inputs: random(&[context, shape.hidden], DType::F32)?,
            shape: shape.clone(),
            cos,
            sin,
            position: 0,
        })
    }

    /// What a pass over `tokens` new tokens does after `past` others. Nothing is uploaded or run.
    pub fn trace(gpu: &Gpu, shape: &Shape, past: usize, tokens: usize) -> Result<Trace> {
        let (planning, trace) = gpu.tracing();
        let mut decoder = Self::new(&planning, shape, past + tokens)?;
        if past > 0 {
            decoder.forward(past)?;
        }
        *trace.lock() = Trace::default();
        decoder.forward(tokens)?;
        Ok(std::mem::take(&mut trace.lock()))
    }

    /// Reads `tokens` more tokens, which is at least one, and gives the logits of the next.
    pub fn forward(&mut self, tokens: usize) -> Result<Tensor> {
        let rows = |table: &Tensor| table.narrow(0, self.position, tokens);
        let (mut x, cos, sin) = (rows(&self.inputs)?, rows(&self.cos)?, rows(&self.sin)?);
        self.position += tokens;
        let Shape { heads, kv_heads, head_size, .. } = self.shape;
        let fast = |x: &Tensor, weight: &Tensor| Matmul::new(x, weight).precision(Precision::Fast);
        let normed = |x: &Tensor, weight: &Tensor| fast(x, weight).rms_norm(&self.norm, EPSILON);

        for Layer { matrices, gate, cache } in &mut self.layers {
            let [query, key, value, output, up, down] = &matrices[..] else { unreachable!("there are six") };
            let projected = normed(&x, query).beside(key).beside(value).run()?;
            let all_heads = projected.reshape(&[1, tokens, heads + 2 * kv_heads, head_size])?.transpose(1, 2)?;
            let [queries, keys, values] = [(0, heads), (heads, kv_heads), (heads + kv_heads, kv_heads)]
                .map(|(first, count)| all_heads.narrow(1, first, count));
            let queries = cache.append_rotated(&queries?, &keys?, &values?, &cos, &sin, RopeLayout::Halves)?;
            let attention = Attention::new(&queries, &cache.keys(), &cache.values());
            let mixed = attention.causal(true).precision(Precision::Fast).run()?;
            let mixed = mixed.transpose(1, 2)?.reshape(&[tokens, heads * head_size])?;
            x = fast(&mixed, output).residual(&x).run()?;

            let widened = gate.iter().fold(normed(&x, up).activation(Activation::Silu), Matmul::gated).run()?;
            x = fast(&widened, down).residual(&x).run()?;
        }
        normed(&x.narrow(0, tokens - 1, 1)?, &self.head).run()
    }

    /// Starts a new text.
    pub fn forget(&mut self) {
        self.layers.iter_mut().for_each(|layer| layer.cache.clear());
        self.position = 0;
    }
}
