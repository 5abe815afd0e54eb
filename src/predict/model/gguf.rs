//! Sizes a model from its GGUF header, which lists every tensor with its real type.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use super::architecture::architecture;
use super::gguf_header::{self, Header, MAGIC, TensorInfo, Value};
use super::{Layer, MAX_LAYERS, MAX_POSITIONS, MAX_WIDTH, Model, Routing, Weights, believable};
use crate::Error;
use crate::predict::Encoding;
use crate::units::format;

/// The error is the cause alone; the caller adds the file.
type Result<T> = std::result::Result<T, String>;

/// Files in a download cache have no extension, so their first bytes decide too. A pipe's are left unread.
pub(super) fn is_gguf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let starts_right = |mut file: File| file.read_exact(&mut magic).is_ok() && magic == MAGIC;
    has_extension(path) || (path.is_file() && File::open(path).is_ok_and(starts_right))
}

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
}

pub(super) fn read(path: &Path, name: Option<String>) -> crate::Result<Model> {
    let mut header = read_header(path, 0)?;
    if let Some(Value::Counts(parts)) = header.metadata.get("split.count")
        && let [parts @ (2..)] = parts[..]
    {
        let part = |index, kept_bytes| {
            let unnamed =
                || Error::file(path.display(), format!("this is one of {parts} parts, but is not named as one"));
            read_header(&part_path(path, index, parts).ok_or_else(unnamed)?, kept_bytes)
        };
        // Only the first part has the metadata.
        header = part(1, 0)?;
        for index in 2..=parts {
            let mut next = part(index, header.kept_bytes)?;
            header.kept_bytes = next.kept_bytes;
            header.tensors.append(&mut next.tensors);
            header.missing_bytes += next.missing_bytes;
        }
    }
    model(&header, name).map_err(|cause| Error::file(path.display(), cause))
}

fn read_header(path: &Path, kept_bytes: u64) -> crate::Result<Header> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (file_bytes, file) = opened.map_err(|error| Error::file(path.display(), error))?;
    gguf_header::parse(BufReader::new(file), file_bytes, kept_bytes).map_err(|cause| Error::file(path.display(), cause))
}

/// `model-00002-of-00003.gguf` beside any other part.
fn part_path(path: &Path, index: u64, parts: u64) -> Option<PathBuf> {
    let ending = format!("-of-{parts:05}.gguf");
    let (stem, _) = path.file_name()?.to_str()?.strip_suffix(&ending)?.rsplit_once('-')?;
    Some(path.with_file_name(format!("{stem}-{index:05}{ending}")))
}

pub(super) fn model(header: &Header, name: Option<String>) -> Result<Model> {
    let architecture = text(header, "general.architecture").ok_or("the key `general.architecture` is missing")?;
    let keys = Keys { header, architecture };
    let hidden = keys.required("embedding_length", MAX_WIDTH)?;
    let (layers, kv_heads) = keys.layers(hidden)?;
    if header.tensors.is_empty() {
        return Err("the header lists no tensors, so this file holds no model".into());
    }

    let weights = grouped(&header.tensors);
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
    if header.missing_bytes > 0.0 {
        let missing = format::bytes(header.missing_bytes);
        notes.push(format!("The file is cut short: its header is whole, but {missing} of weights are missing."));
    }
    if header.tensors.iter().any(|tensor| tensor.name.contains("ssm_")) {
        notes.push("The state of the model's recurrent layers is not counted.".into());
    }
    let total = weights.total();
    let embedding = header.tensors.iter().find(|tensor| tensor.name == "token_embd.weight");
    Model {
        name: name.or(text(header, "general.name").map(str::to_owned)).unwrap_or_else(|| architecture.to_owned()),
        weights,
        routing,
        layers,
        hidden,
        vocabulary: embedding.map_or(0.0, |tensor| tensor.elements / hidden),
        kv_heads,
        max_context: keys.optional("context_length", MAX_POSITIONS)?.map(|positions| positions as u64),
        stored: Some(Encoding::new("as stored", 8.0 * total.bytes / total.parameters)),
        encodings: header.tensors.iter().map(|tensor| (tensor.name.clone(), tensor.encoding.clone())).collect(),
        gated: header.tensors.iter().any(|tensor| tensor.name.contains("ffn_gate"))
            || self::architecture(architecture).is_some_and(|known| known.gated),
        notes,
    }
    .checked()
}

fn grouped(tensors: &[TensorInfo]) -> Weights {
    let tied = tensors.iter().all(|tensor| tensor.name != "output.weight");
    let mut weights = Weights::default();
    for tensor in tensors {
        let group = match tensor.name.split('.').collect::<Vec<_>>()[..] {
            ["output", _] => &mut weights.head,
            ["token_embd", _] if tied => &mut weights.head,
            ["token_embd" | "position_embd" | "per_layer_token_embd", _] => &mut weights.lookup,
            ["blk", _, part, _] if part.ends_with("_exps") => &mut weights.experts,
            // Early mixtures gave each expert its own tensor, as in `blk.0.ffn_up.7.weight`.
            ["blk", _, "ffn_gate" | "ffn_up" | "ffn_down", _, _] => &mut weights.experts,
            _ => &mut weights.body,
        };
        group.parameters += tensor.elements;
        group.bytes += tensor.bytes();
    }
    weights
}

fn text<'a>(header: &'a Header, key: &str) -> Option<&'a str> {
    match header.metadata.get(key)? {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

/// The metadata under an architecture's prefix.
struct Keys<'a> {
    header: &'a Header,
    architecture: &'a str,
}

impl Keys<'_> {
    /// Each layer's attention, and the most KV heads of any.
    fn layers(&self, hidden: f64) -> Result<(Vec<Layer>, f64)> {
        let count = self.required("block_count", MAX_LAYERS)? as usize;
        let most_heads = self.required("attention.head_count", MAX_WIDTH)?;
        let heads = self.counts("attention.head_count", MAX_WIDTH)?;
        let kv_heads = self.counts("attention.head_count_kv", MAX_WIDTH)?;
        let kv_heads = if kv_heads.is_empty() { &heads } else { &kv_heads };
        let key = self.optional("attention.key_length", MAX_WIDTH)?.unwrap_or(hidden / most_heads);
        let value = self.optional("attention.value_length", MAX_WIDTH)?.unwrap_or(key);
        // Latent attention caches one compressed vector for all heads.
        let latent = match self.optional("attention.kv_lora_rank", MAX_WIDTH)? {
            Some(rank) => Some(rank + self.required("rope.dimension_count", MAX_WIDTH)?),
            None => None,
        };
        let attends_every = self.optional("full_attention_interval", MAX_LAYERS)?.unwrap_or(1.0) as usize;

        let window = self.optional("attention.sliding_window", MAX_POSITIONS)?;
        let pattern = self.counts("attention.sliding_window_pattern", MAX_LAYERS)?;
        let usual_period = architecture(self.architecture).and_then(|architecture| architecture.full_attention_every);
        let slides = |layer: usize| match pattern[..] {
            [] => usual_period.is_none_or(|period| !(layer as u64 + 1).is_multiple_of(period)),
            [period] => !(layer + 1).is_multiple_of(period as usize),
            _ => pattern[layer % pattern.len()] != 0.0,
        };
        let layers = (0..count).map(|layer| {
            let attends =
                f64::from((layer + 1).is_multiple_of(attends_every) && kv_heads[layer % kv_heads.len()] > 0.0);
            Layer {
                cached_values: attends * latent.unwrap_or(kv_heads[layer % kv_heads.len()] * (key + value)),
                multiply_adds: attends * heads[layer % heads.len()] * (key + value),
                window: window.filter(|_| slides(layer)),
            }
        });
        Ok((layers.collect(), if latent.is_some() { 1.0 } else { kv_heads.iter().copied().fold(1.0, f64::max) }))
    }

    /// A key's one value, or its value for each layer. It is empty if the key is missing.
    fn counts(&self, key: &str, most: u64) -> Result<Vec<f64>> {
        let key = format!("{}.{key}", self.architecture);
        match self.header.metadata.get(&key) {
            Some(Value::Counts(counts)) => counts.iter().map(|&count| believable(&key, count, 0, most)).collect(),
            Some(_) => Err(format!("`{key}` is not a whole number")),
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
