//! Sizes a model from its GGUF header, which lists every tensor with its real type.

use std::path::Path;

use serde_json::Value;

use super::architecture::Architecture;
use super::{Group, Layer, MAX_LAYERS, MAX_POSITIONS, MAX_WIDTH, Model, Routing, Weights, believable, unfamiliar_note};
use crate::Error;
use crate::gguf::{self, Entry, Header, TensorInfo};
use crate::predict::Encoding;
use crate::units::format;

/// The error is the cause alone; the caller adds the file.
type Result<T> = std::result::Result<T, String>;

pub(super) fn read(path: &Path, name: Option<String>) -> crate::Result<Model> {
    let parts: Vec<_> = gguf::read_parts(path)?.into_iter().map(|(_, header)| header).collect();
    model(&parts, name).map_err(|cause| Error::file(path.display(), cause))
}

pub(super) fn model(parts: &[Header], name: Option<String>) -> Result<Model> {
    let (header, tensors) = (&parts[0], Vec::from_iter(parts.iter().flat_map(|part| &part.tensors)));
    let architecture = &text(header, "general.architecture").ok_or("the key `general.architecture` is missing")?;
    let known = Architecture::named(architecture);
    let keys = Keys { header, architecture, family: known.unwrap_or(Architecture::UNFAMILIAR) };
    let hidden = keys.required("embedding_length", MAX_WIDTH)?;
    let (layers, kv_heads) = keys.layers(hidden)?;
    if tensors.is_empty() {
        return Err("the header lists no tensors, so this file holds no model".into());
    }

    let weights = grouped(&tensors, layers.len());
    let routing = match keys.optional("expert_count", MAX_WIDTH)? {
        Some(experts) if weights.experts.parameters > 0.0 => {
            let experts_per_token = keys.required("expert_used_count", experts as u64)?;
            let dense_layers = keys.optional("leading_dense_block_count", layers.len() as u64)?.unwrap_or(0.0);
            Some(Routing {
                share: experts_per_token / experts,
                experts_per_token,
                layers: layers.len() as f64 - dense_layers,
            })
        }
        _ => None,
    };
    let mut notes = Vec::new();
    let missing_bytes: f64 = parts.iter().map(|part| part.missing_bytes() as f64).sum();
    if missing_bytes > 0.0 {
        let missing = format::bytes(missing_bytes);
        notes.push(format!("The file is cut short: its header is whole, but {missing} of weights are missing."));
    }
    notes.extend((!keys.family.is_cache_known).then(|| unfamiliar_note(architecture)));
    let total = weights.total();
    let embedding = tensors.iter().find(|tensor| tensor.name == "token_embd.weight");
    Model {
        name: name.or(text(header, "general.name")).unwrap_or_else(|| architecture.to_owned()),
        weights,
        routing,
        layers,
        is_cache_known: keys.family.is_cache_known,
        hidden,
        vocabulary: embedding.map_or(0.0, |tensor| tensor.elements() as f64 / hidden),
        kv_heads,
        max_context: keys.optional("context_length", MAX_POSITIONS)?.map(|positions| positions as u64),
        stored: Some(Encoding::new("as stored", 8.0 * total.bytes / total.parameters)),
        encodings: tensors.iter().map(|tensor| (tensor.name.clone(), Encoding::of(tensor.kind))).collect(),
        gated: tensors.iter().any(|tensor| tensor.name.contains("ffn_gate")) || known.is_some_and(|known| known.gated),
        is_cut_short: missing_bytes > 0.0,
        notes,
    }
    .checked()
}

fn grouped(tensors: &[&TensorInfo], layers: usize) -> Weights {
    let tied = tensors.iter().all(|tensor| tensor.name != "output.weight");
    let mut weights = Weights::default();
    for tensor in tensors {
        let group = match tensor.name.split('.').collect::<Vec<_>>()[..] {
            // Ollama keeps the vision and audio encoders, and their projectors, in the same file.
            ["v" | "a" | "mm", ..] => &mut weights.idle,
            ["blk", layer, ..] if layer.parse().is_ok_and(|layer: usize| layer >= layers) => &mut weights.idle,
            ["output", _] => &mut weights.head,
            ["token_embd", _] if tied => &mut weights.head,
            ["token_embd" | "position_embd" | "per_layer_token_embd", _] => &mut weights.lookup,
            ["blk", _, part, _] if part.ends_with("_exps") => &mut weights.experts,
            // Early mixtures gave each expert its own tensor, as in `blk.0.ffn_up.7.weight`.
            ["blk", _, "ffn_gate" | "ffn_up" | "ffn_down", _, _] => &mut weights.experts,
            _ => &mut weights.body,
        };
        *group += Group { parameters: tensor.elements() as f64, bytes: tensor.bytes() as f64 };
    }
    weights
}

/// It may be printed, so it loses any of a terminal's control codes.
fn text(header: &Header, key: &str) -> Option<String> {
    Some(header.short_value(key)?.as_str()?.replace(char::is_control, " "))
}

/// The metadata under an architecture's prefix.
struct Keys<'a> {
    header: &'a Header,
    architecture: &'a str,
    family: Architecture,
}

impl Keys<'_> {
    /// What each layer keeps of earlier tokens, and the most KV heads of any.
    fn layers(&self, hidden: f64) -> Result<(Vec<Layer>, f64)> {
        let blocks = self.required("block_count", MAX_LAYERS)?;
        // The last blocks may only serve to guess several tokens ahead.
        let count = blocks - self.optional("nextn_predict_layers", blocks as u64 - 1)?.unwrap_or(0.0);
        let first_sharing = count - self.optional("attention.shared_kv_layers", count as u64 - 1)?.unwrap_or(0.0);
        let state_values = self.optional("ssm.inner_size", MAX_WIDTH)?.unwrap_or(0.0)
            * self.optional("ssm.state_size", MAX_WIDTH)?.unwrap_or(0.0);
        let most_heads = self.required("attention.head_count", MAX_WIDTH)?;
        let heads = self.counts("attention.head_count", MAX_WIDTH)?;
        let kv_heads = self.counts("attention.head_count_kv", MAX_WIDTH)?;
        let kv_heads = if kv_heads.is_empty() { &heads } else { &kv_heads };
        let key = self.optional("attention.key_length", MAX_WIDTH)?.unwrap_or(hidden / most_heads);
        let value = self.optional("attention.value_length", MAX_WIDTH)?.unwrap_or(key);
        let local_head = self.optional("attention.key_length_swa", MAX_WIDTH)?.unwrap_or(key)
            + self.optional("attention.value_length_swa", MAX_WIDTH)?.unwrap_or(value);
        // Latent attention caches one compressed vector for all heads.
        let latent = match self.optional("attention.kv_lora_rank", MAX_WIDTH)? {
            Some(rank) => Some(rank + self.required("rope.dimension_count", MAX_WIDTH)?),
            None => None,
        };
        let usual = |key: &str| self.family.default_of(key).map(|value| value as f64);
        let interval = self.optional("full_attention_interval", MAX_LAYERS)?.or(usual("full_attention_interval"));

        let window = match self.counts("attention.sliding_window", MAX_POSITIONS)?.is_empty() {
            true => usual("attention_chunk_size"),
            false => self.optional("attention.sliding_window", MAX_POSITIONS)?,
        };
        let pattern = self.counts("attention.sliding_window_pattern", MAX_LAYERS)?;
        let slides = |layer: usize| match pattern[..] {
            [] => self.family.full_attention_every.is_none_or(|period| !(layer as u64 + 1).is_multiple_of(period)),
            [period] => !(layer + 1).is_multiple_of(period as usize),
            _ => pattern[layer % pattern.len()] != 0.0,
        };
        // In a hybrid whose layers are one block each, those with a feed-forward width are no mixers.
        let widths = self.counts("feed_forward_length", MAX_WIDTH)?;
        let is_mixer = |layer: usize| !widths.contains(&0.0) || widths[layer % widths.len()] == 0.0;

        let layers = (0..count as usize).map(|layer| {
            let (heads, kv_heads) = (heads[layer % heads.len()], kv_heads[layer % kv_heads.len()]);
            if kv_heads == 0.0 || !(layer + 1).is_multiple_of(interval.unwrap_or(1.0) as usize) {
                return Layer { state_values: state_values * f64::from(is_mixer(layer)), ..Layer::default() };
            }
            let window = window.filter(|_| slides(layer));
            let head = if window.is_some() { local_head } else { key + value };
            Layer {
                cached_values: latent.unwrap_or(kv_heads * head),
                multiply_adds: heads * head,
                window,
                shares_cache: layer as f64 >= first_sharing,
                state_values: 0.0,
            }
        });
        Ok((layers.collect(), if latent.is_some() { 1.0 } else { kv_heads.iter().copied().fold(1.0, f64::max) }))
    }

    /// A key's one value, or its value for each layer. It is empty if the key is missing.
    fn counts(&self, key: &str, most: u64) -> Result<Vec<f64>> {
        let key = format!("{}.{key}", self.architecture);
        let not_whole = || format!("`{key}` is not a whole number");
        let count = |value: &Value| {
            believable(&key, value.as_u64().or(value.as_bool().map(u64::from)).ok_or_else(not_whole)?, 0, most)
        };
        match self.header.metadata.get(&key) {
            Some(Entry::Short(Value::Array(values))) => values.iter().map(count).collect(),
            Some(Entry::Short(value)) => Ok(vec![count(value)?]),
            Some(Entry::Long(_)) => Err(not_whole()),
            None => Ok(Vec::new()),
        }
    }

    /// The largest value, unless the key is missing or 0.
    fn optional(&self, key: &str, most: u64) -> Result<Option<f64>> {
        Ok(self.counts(key, most)?.into_iter().filter(|&count| count > 0.0).reduce(f64::max))
    }

    fn required(&self, key: &str, most: u64) -> Result<f64> {
        self.optional(key, most)?.ok_or_else(|| format!("the key `{}.{key}` is missing or 0", self.architecture))
    }
}
