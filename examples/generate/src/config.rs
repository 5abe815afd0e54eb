//! A model's config.json. Every setting is used, known to be harmless, or refused.

use std::num::NonZeroU32;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::Result;

/// Settings that do not change what a model computes when it generates.
const HARMLESS: &[&str] = &[
    "_attn_implementation_autoset",
    "_name_or_path",
    "attention_dropout",
    "bos_token_id",
    "dtype",
    "initializer_range",
    "is_llama_config",
    "pad_token_id",
    "pretraining_tp",
    "torch_dtype",
    "transformers.js_config",
    "transformers_version",
    "unsloth_fixed",
    "unsloth_version",
    "use_cache",
];

#[derive(Debug)]
pub struct Config {
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub epsilon: f32,
    pub rope_base: f32,
    pub tied_embeddings: bool,
    max_context: usize,
    end_tokens: Vec<u32>,
}

impl Config {
    /// A setting that is absent or null has the default that the transformers library gives it.
    pub fn parse(text: &str) -> Result<Self> {
        let mut settings = Settings(serde_json::from_str(text)?);
        settings.only("model_type", json!("llama"))?;
        settings.only("architectures", json!(["LlamaForCausalLM"]))?;
        settings.only("hidden_act", json!("silu"))?;
        for flag in ["attention_bias", "mlp_bias", "rope_interleaved"] {
            settings.only(flag, json!(false))?;
        }
        // Newer files keep the rotary embedding's settings in a table of their own.
        let mut rope = Settings(settings.take("rope_parameters")?.unwrap_or_default());
        rope.only("rope_type", json!("default"))?;

        let (hidden, heads) = (settings.size("hidden_size", None)?, settings.size("num_attention_heads", None)?);
        let config = Self {
            vocabulary: settings.size("vocab_size", None)?,
            hidden,
            intermediate: settings.size("intermediate_size", None)?,
            layers: settings.size("num_hidden_layers", None)?,
            heads,
            kv_heads: settings.size("num_key_value_heads", Some(heads))?,
            head_size: settings.size("head_dim", Some(hidden / heads))?,
            epsilon: settings.take("rms_norm_eps")?.unwrap_or(1e-6),
            rope_base: rope.take("rope_theta")?.or(settings.take("rope_theta")?).unwrap_or(10_000.0),
            tied_embeddings: settings.take("tie_word_embeddings")?.unwrap_or(false),
            max_context: settings.size("max_position_embeddings", Some(2048))?,
            end_tokens: match settings.take("eos_token_id")?.unwrap_or(json!([])) {
                Value::Array(ids) => serde_json::from_value(ids.into()),
                id => serde_json::from_value(json!([id])),
            }
            .map_err(|error| format!("eos_token_id: {error}"))?,
        };
        let mut unused = rope.0.iter().chain(&settings.0);
        match unused.find(|(key, value)| !value.is_null() && !HARMLESS.contains(&key.as_str())) {
            Some((key, value)) => Err(format!("this example does not implement {key} = {value}").into()),
            None => Ok(config),
        }
    }

    /// The positions that `prompt` and `tokens` more take, if the model can generate that.
    pub fn context_for(&self, prompt: &[u32], tokens: usize) -> Result<usize> {
        if prompt.is_empty() {
            return Err("the prompt is empty, and the model needs a token to start from".into());
        }
        if let Some(id) = prompt.iter().find(|&&id| id as usize >= self.vocabulary) {
            return Err(format!("the tokenizer gave token {id}, but the model has {}", self.vocabulary).into());
        }
        let (given, most) = (prompt.len(), self.max_context);
        let too_long = || format!("the prompt's {given} tokens and {tokens} more exceed the model's context of {most}");
        Ok(given.checked_add(tokens).filter(|&context| context <= most).ok_or_else(too_long)?)
    }

    pub fn ends_text(&self, id: u32) -> bool {
        self.end_tokens.contains(&id)
    }
}

/// The settings that have not been used yet.
struct Settings(Map<String, Value>);

impl Settings {
    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self.0.remove(key).unwrap_or_default();
        Ok(serde_json::from_value(value).map_err(|error| format!("{key}: {error}"))?)
    }

    fn size(&mut self, key: &str, default: Option<usize>) -> Result<usize> {
        let size = self.take::<NonZeroU32>(key)?.map(|size| size.get() as usize);
        Ok(size.or(default).ok_or_else(|| format!("{key} is missing"))?)
    }

    /// Refuses any value of `key` but the one that is implemented.
    fn only(&mut self, key: &str, implemented: Value) -> Result<()> {
        match self.take::<Value>(key)? {
            Some(value) if value != implemented => {
                Err(format!("this example does not implement {key} = {value}, only {implemented}").into())
            }
            _ => Ok(()),
        }
    }
}
