//! The model. Weights keep their own dtype, be it bf16 or a block format, and activations are f32.
//!
//! Each call here only records work and returns. Views (`narrow`, `transpose`, most `reshape`s) record nothing, and
//! a dropped tensor's buffer goes back to a pool, so a token needs no new memory. A dispatch costs as much as reading
//! a small matrix does, so norms, activations and residuals ride along with the matmuls: a layer decodes in six.

use ridgepoint::{Activation, Attention, DType, Gpu, KvCache, Matmul, Precision, RopeLayout, Tensor};

use crate::Result;
use crate::checkpoint::Weights;
use crate::config::Config;

pub struct Llama {
    config: Config,
    precision: Precision,
    /// `[vocabulary, hidden]`
    embeddings: Tensor,
    layers: Vec<Layer>,
    final_norm: Tensor,
    /// `[hidden, vocabulary]`
    head: Tensor,
    /// The rotary embedding's tables, with a row for each position.
    cos: Tensor,
    sin: Tensor,
    /// How many tokens the caches hold.
    position: usize,
}

impl Llama {
    /// A model with room for `context` tokens.
    pub fn new(gpu: &Gpu, config: Config, mut weights: Weights, context: usize, precision: Precision) -> Result<Self> {
        let layers = (0..config.layers).map(|index| Layer::new(gpu, &config, &mut weights, index, context, precision));
        let layers = layers.collect::<Result<_>>()?;
        let table = [config.vocabulary, config.hidden];
        let embeddings = weights.take("model.embed_tokens", &table)?;
        let head = if config.tied_embeddings { embeddings.clone() } else { weights.take("lm_head", &table)? };
        let final_norm = weights.take("model.norm", &[config.hidden])?;
        let (cos, sin) = Tensor::rope_tables(gpu, context, config.head_size, config.rope_base)?;
        Ok(Self {
            config,
            precision,
            embeddings,
            layers,
            final_norm,
            head: head.transpose(0, 1)?,
            cos,
            sin,
            position: 0,
        })
    }

    /// Reads `ids`, which follow the tokens read so far, and gives the next token's logits as `[1, vocabulary]`.
    pub fn forward(&mut self, ids: &Tensor) -> ridgepoint::Result<Tensor> {
        let states = self.read(ids)?;
        self.logits(&states.narrow(0, ids.len() - 1, 1)?)
    }

    /// The last layer's output for each of `ids`, as `[tokens, hidden]`.
    pub fn read(&mut self, ids: &Tensor) -> ridgepoint::Result<Tensor> {
        let tokens = ids.len();
        let cos = self.cos.narrow(0, self.position, tokens)?;
        let sin = self.sin.narrow(0, self.position, tokens)?;
        self.position += tokens;

        let mut x = self.embeddings.gather(ids)?.cast(DType::F32)?;
        for layer in &mut self.layers {
            x = layer.attend(&self.config, &x, &cos, &sin)?;
            x = layer.feed_forward(&self.config, &x)?;
        }
        Ok(x)
    }

    pub fn logits(&self, states: &Tensor) -> ridgepoint::Result<Tensor> {
        let product = Matmul::new(states, &self.head).precision(self.precision);
        product.rms_norm(&self.final_norm, self.config.epsilon).run()
    }

    /// Starts a new text.
    pub fn forget(&mut self) {
        self.layers.iter_mut().for_each(|layer| layer.cache.clear());
        self.position = 0;
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn gpu(&self) -> &Gpu {
        self.head.gpu()
    }

    pub fn weight_dtype(&self) -> DType {
        self.head.dtype()
    }
}

/// An f16 cache halves what decoding reads of it, and matrix units take it as it is.
pub fn cache_dtype(precision: Precision) -> DType {
    if precision == Precision::Full { DType::F32 } else { DType::F16 }
}

/// A file stores each matrix as `[outputs, inputs]`. These are transposed views, which matmul reads in place.
struct Layer {
    attention_norm: Tensor,
    query_key_value: Tensor,
    output: Tensor,
    feed_forward_norm: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    cache: KvCache,
    precision: Precision,
}

impl Layer {
    fn new(
        gpu: &Gpu,
        config: &Config,
        weights: &mut Weights,
        index: usize,
        context: usize,
        precision: Precision,
    ) -> Result<Self> {
        let &Config { hidden, intermediate, heads, kv_heads, head_size, .. } = config;
        let mut take = |name: &str, shape: &[usize]| weights.take(&format!("model.layers.{index}.{name}"), shape);
        let query = take("self_attn.q_proj", &[heads * head_size, hidden])?;
        let key = take("self_attn.k_proj", &[kv_heads * head_size, hidden])?;
        let value = take("self_attn.v_proj", &[kv_heads * head_size, hidden])?;
        Ok(Self {
            attention_norm: take("input_layernorm", &[hidden])?,
            // Matrices that read the same input are joined, since one large matmul beats several small ones.
            query_key_value: Tensor::concat(&[&query, &key, &value], 0)?.transpose(0, 1)?,
            output: take("self_attn.o_proj", &[hidden, heads * head_size])?.transpose(0, 1)?,
            feed_forward_norm: take("post_attention_layernorm", &[hidden])?,
            gate: take("mlp.gate_proj", &[intermediate, hidden])?.transpose(0, 1)?,
            up: take("mlp.up_proj", &[intermediate, hidden])?.transpose(0, 1)?,
            down: take("mlp.down_proj", &[hidden, intermediate])?.transpose(0, 1)?,
            cache: KvCache::new(gpu, &[1, kv_heads, context, head_size], cache_dtype(precision))?,
            precision,
        })
    }

    fn matmul(&self, x: &Tensor, weight: &Tensor) -> Matmul {
        Matmul::new(x, weight).precision(self.precision)
    }

    /// `x + attention(norm(x))`, for `x [tokens, hidden]`.
    fn attend(&mut self, config: &Config, x: &Tensor, cos: &Tensor, sin: &Tensor) -> ridgepoint::Result<Tensor> {
        let &Config { heads, kv_heads, head_size, epsilon, .. } = config;
        let tokens = x.shape()[0];
        let projected = self.matmul(x, &self.query_key_value).rms_norm(&self.attention_norm, epsilon).run()?;

        // Attention takes [batch, heads, tokens, head size]. The heads of queries, keys and values lie side by side.
        let all_heads = projected.reshape(&[1, tokens, heads + 2 * kv_heads, head_size])?.transpose(1, 2)?;
        let queries = all_heads.narrow(1, 0, heads)?;
        let (keys, values) = (all_heads.narrow(1, heads, kv_heads)?, all_heads.narrow(1, heads + kv_heads, kv_heads)?);
        let queries = self.cache.append_rotated(&queries, &keys, &values, cos, sin, RopeLayout::Halves)?;

        // The queries count as the last of the cache's positions, so this serves the prompt and single tokens alike.
        let attention = Attention::new(&queries, &self.cache.keys(), &self.cache.values());
        let mixed = attention.causal(true).precision(self.precision).run()?;
        let mixed = mixed.transpose(1, 2)?.reshape(&[tokens, heads * head_size])?;
        self.matmul(&mixed, &self.output).residual(x).run()
    }

    /// `x + swiglu(norm(x))`
    fn feed_forward(&self, config: &Config, x: &Tensor) -> ridgepoint::Result<Tensor> {
        let gate = self.matmul(x, &self.gate).rms_norm(&self.feed_forward_norm, config.epsilon);
        let gated = gate.activation(Activation::Silu).gated(&self.up).run()?;
        self.matmul(&gated, &self.down).residual(x).run()
    }
}
