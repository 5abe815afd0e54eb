//! Counts a model's weights from its Hugging Face `config.json`.

use serde_json::{Map, Value};

use super::architecture::{Architecture, LLAMA, architecture};
use super::{Group, Layer, MAX_LAYERS, MAX_POSITIONS, MAX_WIDTH, Model, Routing, Weights, believable};
use crate::DType;
use crate::predict::Encoding;
use crate::text_file::TextFile;

/// The error is the cause alone; the caller adds the file.
type Result<T> = std::result::Result<T, String>;

/// Parsing can take a hundred times the size. A usual file has a few KiB.
const MAX_MIB: usize = 4;

pub(super) fn parse(file: &TextFile, name: Option<String>) -> crate::Result<Model> {
    file.check_size(MAX_MIB, "a config.json")?;
    let Value::Object(mut keys) = file.json()? else {
        return Err(file.error("this is not a model's config.json, which holds keys and values"));
    };
    let mut notes = Vec::new();
    if let Some(Value::Object(text_keys)) = keys.remove("text_config") {
        keys.extend(text_keys);
        notes.push("Only the text model is counted, without any vision or audio encoder.".into());
    }
    Config(keys).model(name, notes).and_then(Model::checked).map_err(|cause| file.error(cause))
}

struct Config(Map<String, Value>);

/// One layer's attention: its weights, and what it caches.
struct Attention {
    parameters: f64,
    kv_heads: f64,
    layer: Layer,
}

/// The feed-forward weights of all layers.
struct FeedForward {
    dense: f64,
    experts: f64,
    routing: Option<Routing>,
}

impl Config {
    fn model(&self, name: Option<String>, mut notes: Vec<String>) -> Result<Model> {
        let model_type = &self.text("model_type").unwrap_or("llama").trim().to_lowercase();
        self.refuse_other_designs(model_type)?;
        let architecture = architecture(model_type).unwrap_or_else(|| {
            notes.push(format!(
                "The model type {model_type:?} is not known here, so its layers are counted as Llama's."
            ));
            LLAMA
        });
        let hidden = self.required(&["hidden_size", "n_embd", "d_model"], MAX_WIDTH)?;
        let layers = self.required(&["num_hidden_layers", "n_layer", "num_layers"], MAX_LAYERS)?;
        let vocabulary = self.required(&["vocab_size"], MAX_WIDTH)?;
        let max_context = self.optional(&["max_position_embeddings", "n_positions"], MAX_POSITIONS)?;
        let attention = self.attention(architecture, hidden)?;
        let feed_forward = self.feed_forward(architecture, hidden, layers as u64)?;

        let norm = if architecture.all_biases { 2.0 * hidden } else { hidden };
        let body = layers * (attention.parameters + architecture.norms_per_layer * norm) + feed_forward.dense + norm;
        let tied = self.flag("tie_word_embeddings")?.unwrap_or(architecture.tied);
        let positions = max_context.filter(|_| architecture.learned_positions).unwrap_or(0.0);
        let lookup = hidden * (positions + if tied { 0.0 } else { vocabulary });

        let stored = self.text("torch_dtype").or(self.text("dtype")).and_then(|dtype| dtype.parse::<Encoding>().ok());
        let plain = stored.clone().unwrap_or(DType::F16.into());
        let quantised = self.quantisation(&mut notes);
        // Quantised checkpoints keep their embeddings as they were, and MXFP4 ones all but their experts.
        let experts_only = quantised == Some(DType::Mxfp4.into()) && feed_forward.routing.is_some();
        let small = quantised.as_ref().unwrap_or(&plain);
        Ok(Model {
            name: name.unwrap_or_else(|| format!("{model_type} model")),
            weights: Weights {
                body: Group::new(body, if experts_only { &plain } else { small }),
                head: Group::new(hidden * vocabulary, &plain),
                lookup: Group::new(lookup, &plain),
                experts: Group::new(feed_forward.experts, small),
            },
            routing: feed_forward.routing,
            layers: self
                .windows(architecture, layers as u64)?
                .into_iter()
                .map(|window| Layer { window, ..attention.layer })
                .collect(),
            hidden,
            vocabulary,
            kv_heads: attention.kv_heads,
            max_context: max_context.map(|positions| positions as u64),
            stored: quantised.or(stored),
            encodings: Default::default(),
            gated: architecture.gated,
            notes,
        })
    }

    /// Counting these as plain decoders would give a wrong answer.
    fn refuse_other_designs(&self, model_type: &str) -> Result<()> {
        let recurrent =
            |name: &str| ["mamba", "ssm_", "rwkv", "linear_attention"].iter().any(|word| name.contains(word));
        let odd_layer = self.layer_types().any(|kind| recurrent(kind) || kind == "conv");
        if odd_layer || recurrent(model_type) || self.0.keys().any(|key| recurrent(key)) {
            return Err(format!(
                "{model_type:?} has recurrent layers, which are not modelled; give its parameter count"
            ));
        }
        if self.flag("is_encoder_decoder")? == Some(true) || model_type.contains("bert") {
            return Err(format!("{model_type:?} has an encoder, and only decoder-only models are modelled"));
        }
        Ok(())
    }

    fn attention(&self, architecture: Architecture, hidden: f64) -> Result<Attention> {
        let heads = self.required(&["num_attention_heads", "n_head"], MAX_WIDTH)?;
        if let Some(rank) = self.optional(&["kv_lora_rank"], MAX_WIDTH)? {
            return self.latent_attention(hidden, heads, rank);
        }
        let one_kv_head =
            self.flag("multi_query")? == Some(true) && self.flag("new_decoder_architecture")? != Some(true);
        let kv_heads = self.optional(&["num_key_value_heads", "num_kv_heads"], heads as u64)?.unwrap_or(heads);
        let kv_heads = if one_kv_head { 1.0 } else { kv_heads };
        let head = match self.optional(&["head_dim"], MAX_WIDTH)? {
            Some(head) => head,
            None if hidden % heads == 0.0 => hidden / heads,
            None => {
                return Err(format!(
                    "{heads} heads do not divide a `hidden_size` of {hidden}, and `head_dim` is missing"
                ));
            }
        };
        let (queries, cached_values) = (heads * head, 2.0 * kv_heads * head);
        let mut parameters = hidden * (2.0 * queries + cached_values);
        if architecture.all_biases || self.flag("attention_bias")? == Some(true) {
            parameters += queries + cached_values + hidden;
        } else if architecture.qkv_bias {
            parameters += queries + cached_values;
        }
        if architecture.head_norms {
            parameters += 2.0 * head;
        }
        Ok(Attention {
            parameters,
            kv_heads,
            layer: Layer { cached_values, multiply_adds: 2.0 * queries, window: None },
        })
    }

    /// DeepSeek's attention, which caches one compressed vector for all heads.
    fn latent_attention(&self, hidden: f64, heads: f64, rank: f64) -> Result<Attention> {
        let plain = self.required(&["qk_nope_head_dim"], MAX_WIDTH)?;
        let rotary = self.required(&["qk_rope_head_dim"], MAX_WIDTH)?;
        let value = self.required(&["v_head_dim"], MAX_WIDTH)?;
        let queries = heads * (plain + rotary);
        let query_parameters = match self.if_any(&["q_lora_rank"], MAX_WIDTH)? {
            Some(query_rank) => query_rank * (hidden + 1.0 + queries),
            None => hidden * queries,
        };
        let cached_values = rank + rotary;
        let parameters =
            query_parameters + hidden * cached_values + rank * (1.0 + heads * (plain + value)) + heads * value * hidden;
        let layer = Layer { cached_values, multiply_adds: queries + heads * value, window: None };
        Ok(Attention { parameters, kv_heads: 1.0, layer })
    }

    fn feed_forward(&self, architecture: Architecture, hidden: f64, layers: u64) -> Result<FeedForward> {
        const WIDTH: &[&str] = &["intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"];
        let biased = architecture.all_biases || self.flag("mlp_bias")? == Some(true);
        let inputs = if architecture.gated { 2.0 } else { 1.0 };
        let block = |width: f64| (inputs + 1.0) * hidden * width + if biased { inputs * width + hidden } else { 0.0 };
        let width = match architecture.gated {
            true => self.required(WIDTH, MAX_WIDTH)?,
            false => self.optional(WIDTH, MAX_WIDTH)?.unwrap_or(4.0 * hidden),
        };
        let experts =
            self.if_any(&["num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"], MAX_WIDTH)?;
        let Some(experts) = experts.filter(|&experts| experts > 1.0) else {
            return Ok(FeedForward { dense: layers as f64 * block(width), experts: 0.0, routing: None });
        };

        let experts_per_token =
            self.required(&["num_experts_per_tok", "experts_per_token", "moe_k"], experts as u64)?;
        let expert = block(self.optional(&["moe_intermediate_size"], MAX_WIDTH)?.unwrap_or(width));
        // Llama 4 alone has this key, and with it one shared expert that no key mentions.
        let dense_width = self.optional(&["intermediate_size_mlp"], MAX_WIDTH)?;
        let shared_experts = self.if_any(&["n_shared_experts", "num_shared_experts"], MAX_WIDTH)?;
        let shared = match self.if_any(&["shared_expert_intermediate_size"], MAX_WIDTH)? {
            Some(width) => block(width) + hidden,
            None => expert * shared_experts.or(dense_width.and(Some(1.0))).unwrap_or(0.0),
        };
        let first = self.if_any(&["first_k_dense_replace"], MAX_LAYERS)?.unwrap_or(0.0) as u64;
        let step =
            self.optional(&["decoder_sparse_step", "interleave_moe_layer_step"], MAX_LAYERS)?.unwrap_or(1.0) as u64;
        let never: Vec<u64> = self.list("mlp_only_layers").filter_map(Value::as_u64).collect();
        let routed = (first..layers).filter(|layer| (layer + 1) % step == 0 && !never.contains(layer)).count() as f64;
        Ok(FeedForward {
            dense: (layers as f64 - routed) * block(dense_width.unwrap_or(width))
                + routed * (shared + hidden * experts),
            experts: routed * experts * expert,
            routing: Some(Routing { share: experts_per_token / experts, experts_per_token, layers: routed }),
        })
    }

    /// Each layer's sliding window.
    fn windows(&self, architecture: Architecture, layers: u64) -> Result<Vec<Option<f64>>> {
        let enabled = self.flag("use_sliding_window")?;
        let window = self.if_any(&["sliding_window"], MAX_POSITIONS)?.filter(|_| enabled != Some(false));
        let chunk = self.if_any(&["attention_chunk_size"], MAX_POSITIONS)?;
        let by_type = |kind| match kind {
            "sliding_attention" => window,
            "chunked_attention" => chunk,
            _ => None,
        };
        let listed: Vec<Option<f64>> = self.layer_types().map(by_type).collect();
        if listed.len() as u64 >= layers {
            return Ok(listed[..layers as usize].to_vec());
        }
        let period = self.0.get("sliding_window_pattern").and_then(Value::as_u64).or(architecture.full_attention_every);
        let first = self.if_any(&["max_window_layers"], MAX_LAYERS)?.unwrap_or(0.0) as u64;
        let slides = |layer: u64| layer >= first && period.is_none_or(|period| !(layer + 1).is_multiple_of(period));
        Ok((0..layers).map(|layer| window.filter(|_| slides(layer))).collect())
    }

    /// How a quantised checkpoint stores its layers.
    fn quantisation(&self, notes: &mut Vec<String>) -> Option<Encoding> {
        let settings = ["quantization_config", "quantization"]
            .iter()
            .find_map(|key| self.0.get(*key).filter(|value| value.is_object()))?;
        let method = settings["quant_method"].as_str().unwrap_or("quantised");
        let loads = |bits: f64| (settings[format!("load_in_{bits}bit")] == true).then_some(bits);
        let bits = settings["bits"].as_f64().filter(|bits| (1.0..=32.0).contains(bits)).or(loads(4.0)).or(loads(8.0));
        // Each group has a 16-bit scale.
        let scales = settings["group_size"].as_f64().filter(|&size| size >= 1.0).map_or(0.0, |size| 16.0 / size);
        let encoding =
            bits.map(|bits| Encoding::new(format!("{bits}-bit {method}"), bits + scales)).or(method.parse().ok());
        if encoding.is_none() {
            notes.push(format!("The checkpoint's {method:?} quantisation is not known here, and is left out."));
        }
        encoding
    }

    /// The first of these keys that is present and not null.
    fn count(&self, keys: &[&str], least: u64, most: u64) -> Result<Option<f64>> {
        let found = keys.iter().find_map(|&key| Some((key, self.0.get(key).filter(|value| !value.is_null())?)));
        let Some((key, value)) = found else { return Ok(None) };
        let whole = value
            .as_u64()
            .or(value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64));
        let whole = whole
            .ok_or_else(|| format!("`{key}` is {:.60}, but must be a whole number from {least}", value.to_string()))?;
        believable(key, whole, least, most).map(Some)
    }

    fn optional(&self, keys: &[&str], most: u64) -> Result<Option<f64>> {
        self.count(keys, 1, most)
    }

    /// For counts where 0 means that the feature is absent.
    fn if_any(&self, keys: &[&str], most: u64) -> Result<Option<f64>> {
        Ok(self.count(keys, 0, most)?.filter(|&count| count > 0.0))
    }

    fn required(&self, keys: &[&str], most: u64) -> Result<f64> {
        self.optional(keys, most)?.ok_or_else(|| format!("the key `{}` is missing", keys[0]))
    }

    fn flag(&self, key: &str) -> Result<Option<bool>> {
        match self.0.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::Bool(flag)) => Ok(Some(*flag)),
            Some(other) => Err(format!("`{key}` is {:.60}, but must be true or false", other.to_string())),
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.0.get(key).and_then(Value::as_array).into_iter().flatten()
    }

    fn layer_types(&self) -> impl Iterator<Item = &str> {
        self.list("layer_types").filter_map(Value::as_str)
    }
}
