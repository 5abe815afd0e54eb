//! A language model's size and shape, from a parameter count or from its files.

mod architecture;
mod config;
mod gguf;
pub(crate) mod installed;
mod locate;
mod ollama;
mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod well_known;

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::Path;

use self::config::Checkpoint;
use super::Encoding;
use crate::text_file::TextFile;
use crate::units::format;
use crate::{DType, Error, Result};

/// Far beyond any real model. A file that claims more is damaged.
const MAX_PARAMETERS: f64 = 1e15;
const MAX_LAYERS: u64 = 4096;
/// For widths, head counts, expert counts and vocabularies.
const MAX_WIDTH: u64 = 1 << 24;
/// For context lengths and windows.
const MAX_POSITIONS: u64 = 1 << 40;

/// A language model that only decodes, reduced to what sets its memory and speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    name: String,
    pub(super) weights: Weights,
    pub(super) routing: Option<Routing>,
    pub(super) layers: Vec<Layer>,
    /// It is not for an unfamiliar family, whose layers are counted as Llama's.
    pub(super) is_cache_known: bool,
    pub(super) hidden: f64,
    pub(super) vocabulary: f64,
    /// How many ways the KV cache can be split between GPUs.
    pub(super) kv_heads: f64,
    max_context: Option<u64>,
    /// What the file stores most weights as.
    pub(super) stored: Option<Encoding>,
    /// What a GGUF file stores each tensor as.
    encodings: BTreeMap<String, Encoding>,
    /// Whether a feed-forward layer has three matrices rather than two.
    gated: bool,
    is_cut_short: bool,
    /// What had to be assumed, a sentence each.
    pub(super) notes: Vec<String>,
}

/// The weights, grouped by how often decoding reads them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Weights {
    /// Attention, norms, routers and the feed-forward layers that every token passes through.
    pub body: Group,
    /// The output projection, which a prompt needs only for its last token. It is also the embedding when tied.
    pub head: Group,
    /// Embedding tables, of which a token reads one row.
    pub lookup: Group,
    /// Routed experts, of which a token reads a few.
    pub experts: Group,
    /// What is loaded but takes no part in decoding, such as a vision encoder.
    pub idle: Group,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Group {
    pub parameters: f64,
    pub bytes: f64,
}

impl Group {
    fn new(parameters: f64, encoding: &Encoding) -> Self {
        Self { parameters, bytes: parameters * encoding.bits_per_value() / 8.0 }
    }
}

impl AddAssign for Group {
    fn add_assign(&mut self, other: Self) {
        *self = Self { parameters: self.parameters + other.parameters, bytes: self.bytes + other.bytes };
    }
}

impl Weights {
    pub fn total(&self) -> Group {
        let groups = [self.body, self.head, self.lookup, self.experts, self.idle];
        Group {
            parameters: groups.iter().map(|group| group.parameters).sum(),
            bytes: groups.iter().map(|group| group.bytes).sum(),
        }
    }

    pub fn encoded_as(&self, encoding: &Encoding) -> Self {
        let [body, head, lookup, experts] =
            [self.body, self.head, self.lookup, self.experts].map(|group| Group::new(group.parameters, encoding));
        Self { body, head, lookup, experts, idle: self.idle }
    }
}

/// How a mixture of experts routes tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Routing {
    /// The share of the experts that one token uses.
    pub share: f64,
    pub experts_per_token: f64,
    pub layers: f64,
}

/// What one layer keeps of earlier tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Layer {
    /// The key and value elements cached for each position.
    pub cached_values: f64,
    /// The multiply-adds of one query against one position, over all heads.
    pub multiply_adds: f64,
    /// The most positions that it attends to, for a sliding window or chunks.
    pub window: Option<f64>,
    /// Whether it reads an earlier layer's cache, and holds none of its own.
    pub shares_cache: bool,
    /// The f32 values of a recurrent layer's state, which does not grow with the context.
    pub state_values: f64,
}

/// Parameters, layers, hidden width and cached values of SmolLM2 135M and Llama 3 1B, 3B, 8B, 70B and 405B.
const TYPICAL_SHAPES: [[f64; 4]; 6] = [
    [135e6, 30.0, 576.0, 384.0],
    [1.2e9, 16.0, 2048.0, 1024.0],
    [3.2e9, 28.0, 3072.0, 2048.0],
    [8e9, 32.0, 4096.0, 2048.0],
    [70e9, 80.0, 8192.0, 2048.0],
    [405e9, 126.0, 16384.0, 2048.0],
];

impl Model {
    /// A dense model known only by its size. Its shape, and so its KV cache, is that of a Llama 3 of that size.
    pub fn from_parameters(parameters: u64) -> Result<Self> {
        if !(1e4..=MAX_PARAMETERS).contains(&(parameters as f64)) {
            let got = format!("{} parameters", format::grouped(parameters));
            return Err(Error::invalid("model size", got, "10k to 1000T of them, with a suffix as in 8B or 135M"));
        }
        let size = parameters as f64;
        let above = TYPICAL_SHAPES.iter().position(|shape| shape[0] >= size).unwrap_or(TYPICAL_SHAPES.len() - 1).max(1);
        let (smaller, larger) = (TYPICAL_SHAPES[above - 1], TYPICAL_SHAPES[above]);
        let along = (size / smaller[0]).log(larger[0] / smaller[0]).clamp(0.0, 1.0);
        let [layers, hidden, cached_values] =
            [1, 2, 3].map(|column| (smaller[column] + along * (larger[column] - smaller[column])).round());
        Ok(Self {
            name: format!("{} model", format::count(size)),
            weights: Weights { body: Group::new(size, &DType::F16.into()), ..Weights::default() },
            routing: None,
            layers: vec![Layer { cached_values, multiply_adds: 2.0 * hidden, ..Layer::default() }; layers as usize],
            is_cache_known: true,
            is_cut_short: false,
            hidden,
            vocabulary: 128_000.0,
            kv_heads: 8.0,
            max_context: None,
            stored: None,
            encodings: BTreeMap::new(),
            gated: true,
            notes: vec![
                "The KV cache is estimated from Llama 3's shapes; the model's own files give the real one.".into(),
            ],
        })
    }

    /// A mixture of experts known only by its size and the parameters that each token uses.
    pub fn from_mixture(parameters: u64, active_parameters: u64) -> Result<Self> {
        let Self { name, weights, .. } = Self::from_parameters(parameters)?;
        if !(10_000..=parameters).contains(&active_parameters) {
            let got = format!("{} active parameters", format::grouped(active_parameters));
            return Err(Error::invalid(
                "model size",
                got,
                format_args!("10k to all {} of them", format::count(parameters as f64)),
            ));
        }
        let weights = Weights { experts: weights.body, ..Weights::default() };
        // Attention is not multiplied by the experts, so its shape follows the active size.
        let mut model = Self { name, weights, ..Self::from_parameters(active_parameters)? };
        let share = active_parameters as f64 / parameters as f64;
        model.routing = Some(Routing { share, experts_per_token: 8.0, layers: model.layers.len() as f64 });
        model.notes.push("Every weight is taken as an expert's, which overstates what a batch reads.".into());
        Ok(model)
    }

    /// Reads a Hugging Face `config.json`, a GGUF file's header, an Ollama manifest, a folder that holds a model, or a
    /// model's folder in a Hugging Face cache. Nothing is downloaded and no weights are read.
    ///
    /// A name such as `HuggingFaceTB/SmolLM2-135M-Instruct` or `gemma3:4b` is looked for among the models that are
    /// installed for Hugging Face, Ollama and LM Studio, and then in a table of well-known ones.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match locate::model_file(path) {
            Ok(found) => Self::from_file(&found.path, found.name),
            Err(error) if path.exists() => Err(error),
            Err(error) => path.to_str().and_then(well_known::named).ok_or(error),
        }
    }

    fn from_file(path: &Path, name: Option<String>) -> Result<Self> {
        match crate::gguf::is_gguf(path) {
            true => gguf::read(path, name),
            false => config::parse(&TextFile::read(path)?, name, &Checkpoint::beside(path)?),
        }
    }

    /// `path`, and the files that [`from_path`](Self::from_path) may read for it.
    #[doc(hidden)]
    pub fn files_behind(path: &Path) -> Vec<std::path::PathBuf> {
        let mut files = vec![path.to_owned()];
        if let Ok(locate::Found { path: file, .. }) = locate::model_file(path) {
            match crate::gguf::is_gguf(&file) {
                true => files.extend(locate::ggufs_beside(&file)),
                false => files.extend(Checkpoint::files_beside(&file)),
            }
            files.push(file);
        }
        files
    }

    /// Parses the text of a Hugging Face `config.json`.
    pub fn from_config_json(text: &str) -> Result<Self> {
        config::parse(&TextFile::decode("config.json", text.as_bytes())?, None, &Checkpoint::default())
    }

    /// A name to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All parameters, with tied embeddings counted once.
    pub fn parameters(&self) -> u64 {
        self.weights.total().parameters as u64
    }

    /// The parameters without the experts that a token is not routed to, and without any vision encoder.
    pub fn active_parameters(&self) -> u64 {
        let unrouted = self.routing.map_or(0.0, |routing| 1.0 - routing.share) * self.weights.experts.parameters;
        (self.weights.total().parameters - unrouted - self.weights.idle.parameters).round() as u64
    }

    /// The longest context that the model was made for, if its file says.
    pub fn max_context(&self) -> Option<u64> {
        self.max_context
    }

    /// Whether its file lacks some of the weights that its header lists.
    #[doc(hidden)]
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Refuses a model whose counts are each believable but whose product is not.
    fn checked(self) -> Result<Self, String> {
        match self.weights.total().parameters {
            total @ ..=MAX_PARAMETERS if total >= 1.0 => Ok(self),
            total => Err(format!("the sizes add up to {} parameters, which is absurd", format::exact(total))),
        }
    }
}

fn unfamiliar_note(family: &str) -> String {
    format!("The attention of {family:?} is not known here, so its KV cache is a guess from Llama's rules.")
}

/// A count from a file, which must lie in `least..=most`.
fn believable(key: &str, value: u64, least: u64, most: u64) -> Result<f64, String> {
    if (least..=most).contains(&value) {
        return Ok(value as f64);
    }
    Err(format!("`{key}` is {value}, which is absurd: it must be from {least} to {}", format::grouped(most)))
}
