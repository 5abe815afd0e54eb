//! Counts a model's weights, layer by layer, from its Hugging Face `config.json`.

mod checkpoint;
mod feed_forward;
mod keys;
mod mixer;
mod quantisation;

use serde_json::{Map, Value};

pub(super) use self::checkpoint::Checkpoint;
use self::keys::Keys;
use self::quantisation::{Part, Quantisation};
use super::architecture::Architecture;
use super::{Group, MAX_LAYERS, MAX_POSITIONS, MAX_WIDTH, Model, Routing, Weights, unfamiliar_note};
use crate::DType;
use crate::predict::Encoding;
use crate::text_file::TextFile;

/// The error is the cause alone; the caller adds the file.
type Result<T> = std::result::Result<T, String>;

/// Parsing can take a hundred times the size. A usual file has a few KiB.
const MAX_MIB: usize = 4;

/// Only a `text_config` leaves these out. Elsewhere a missing one is a fault, which a default would hide.
const MAIN_SIZES: [&str; 5] =
    ["hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size"];
const LAYER_TYPES: [&str; 7] =
    ["full_attention", "attention", "sliding_attention", "chunked_attention", "linear_attention", "mamba", "conv"];

pub(super) fn parse(file: &TextFile, name: Option<String>, checkpoint: &Checkpoint) -> crate::Result<Model> {
    file.check_size(MAX_MIB, "a config.json")?;
    // Python writes these, though JSON has no such numbers. As sizes they stay absurd.
    let file = file.edited(|text| text.replace("Infinity", "1e308").replace("NaN", "1e308"));
    let Value::Object(keys) = file.json()? else {
        return Err(file.error("this is not a model's config.json, which holds keys and values"));
    };
    model(keys, name, checkpoint).map_err(|cause| file.error(cause))
}

pub(super) fn model(keys: Map<String, Value>, name: Option<String>, checkpoint: &Checkpoint) -> Result<Model> {
    let config = Config::new(keys)?;
    let mut model = config.model(name, checkpoint.quantisation.as_ref())?.checked()?;
    if let Some(bytes) = checkpoint.bytes {
        config.fit_to_files(&mut model, bytes);
    }
    Ok(model)
}

/// The keys of the text model, with its family's defaults filled in.
struct Config {
    keys: Keys,
    model_type: String,
    architecture: Architecture,
    hidden: f64,
    layers: usize,
    /// Whether the checkpoint also holds a vision or audio encoder.
    is_multimodal: bool,
    notes: Vec<String>,
}

impl Config {
    fn new(mut keys: Map<String, Value>) -> Result<Self> {
        let mut notes = Vec::new();
        let mut is_nested = false;
        if let Some(Value::Object(text_keys)) = keys.remove("text_config") {
            keys.extend(text_keys);
            is_nested = true;
        }
        let is_multimodal = is_nested || keys.contains_key("vision_config");
        if is_multimodal {
            notes.push("Only the text model's parameters are counted, without any vision or audio encoder.".into());
        }
        let mut keys = Keys(keys);
        let model_type = keys.text("model_type").unwrap_or("llama").trim().to_lowercase();
        let known = Architecture::named(&model_type);
        refuse_other_designs(&keys, &model_type, known.is_some())?;
        let mut architecture = known.unwrap_or(Architecture::UNFAMILIAR);
        architecture.is_cache_known &=
            keys.list("layer_types").iter().all(|name| name.as_str().is_some_and(|name| LAYER_TYPES.contains(&name)));

        let mut defaults = architecture.defaults.to_vec();
        defaults.retain(|(key, _)| !keys.0.contains_key(*key) && (is_nested || !MAIN_SIZES.contains(key)));
        if !defaults.is_empty() {
            let listed: Vec<_> = defaults.iter().map(|(key, value)| format!("`{key}` {value}")).collect();
            notes.push(format!("The family's defaults fill in what the config leaves out: {}.", listed.join(", ")));
        }
        keys.0.extend(defaults.iter().map(|&(key, value)| (key.to_owned(), value.into())));

        let hidden = keys.size(&["hidden_size", "n_embd", "d_model"])?;
        let layers = keys.required(&["num_hidden_layers", "n_layer", "num_layers"], MAX_LAYERS)? as usize;
        Ok(Self { keys, model_type, architecture, hidden, layers, is_multimodal, notes })
    }

    fn model(&self, name: Option<String>, settings: Option<&Value>) -> Result<Model> {
        let Self { keys, architecture, hidden, .. } = self;
        let mut notes = self.notes.clone();
        notes.extend((!architecture.is_cache_known).then(|| unfamiliar_note(&self.model_type)));
        let experts = self.experts()?;
        let quantisation = Quantisation::of(keys, settings, experts.is_some()).unwrap_or_else(|note| {
            notes.push(note);
            None
        });
        let dtype = keys.text("torch_dtype").or(keys.text("dtype")).and_then(|dtype| dtype.parse::<Encoding>().ok());
        let plain = dtype.clone().unwrap_or(DType::F16.into());
        let group = |part: Part, layer: usize, parameters: f64| {
            Group::new(parameters, quantisation.as_ref().and_then(|it| it.of_part(part, layer)).unwrap_or(&plain))
        };

        let vocabulary = keys.size(&["vocab_size"])?;
        let max_context = keys.optional(&["max_position_embeddings", "n_positions"], MAX_POSITIONS)?;
        let is_tied = keys.flag("tie_word_embeddings")?.unwrap_or(architecture.tied);
        let positions = max_context.filter(|_| architecture.learned_positions).unwrap_or(0.0);
        let (per_layer_table, per_layer_matrices) = self.per_layer_inputs(vocabulary)?;
        let lookup = hidden * (positions + if is_tied { 0.0 } else { vocabulary }) + per_layer_table;
        let norm = if architecture.all_biases { 2.0 * hidden } else { *hidden };
        let mut weights = Weights {
            body: group(Part::DenseMlp, 0, norm + per_layer_matrices),
            head: group(Part::Head, 0, hidden * vocabulary),
            lookup: group(Part::Embedding, 0, lookup),
            ..Weights::default()
        };

        let (mut layers, mut kv_heads, mut routed_layers) = (Vec::new(), 1.0, 0.0);
        for layer in 0..self.layers {
            let (mixer, feed_forward) = (self.mixer(layer)?, self.feed_forward(layer)?);
            weights.body += group(Part::Mixer, layer, mixer.parameters + architecture.norms_per_layer * norm);
            weights.body += group(Part::DenseMlp, layer, feed_forward.dense);
            weights.body += group(Part::SharedExperts, layer, feed_forward.shared);
            weights.body += group(Part::Router, layer, feed_forward.router);
            weights.experts += group(Part::Experts, layer, feed_forward.experts);
            routed_layers += f64::from(feed_forward.experts > 0.0);
            kv_heads = mixer.kv_heads.max(kv_heads);
            layers.push(mixer.layer);
        }
        Ok(Model {
            name: name.unwrap_or_else(|| format!("{} model", self.model_type.replace(char::is_control, " "))),
            weights,
            routing: experts.map(|(experts, experts_per_token)| Routing {
                share: experts_per_token / experts,
                experts_per_token,
                layers: routed_layers,
            }),
            layers,
            is_cache_known: architecture.is_cache_known,
            is_cut_short: false,
            hidden: *hidden,
            vocabulary,
            kv_heads,
            max_context: max_context.map(|positions| positions as u64),
            stored: quantisation.map(|quantisation| quantisation.encoding).or(dtype),
            encodings: Default::default(),
            gated: architecture.gated,
            notes,
        })
    }

    /// Small Gemmas give each layer an embedding of its own. These are the parameters of that table, and of the
    /// matrices around it, with those of Gemma 3n's extra residual streams.
    fn per_layer_inputs(&self, vocabulary: f64) -> Result<(f64, f64)> {
        let Self { keys, hidden, .. } = self;
        let width = self.layers as f64 * keys.size_or_zero(&["hidden_size_per_layer_input"])?;
        let rows = keys.optional(&["vocab_size_per_layer_input"], MAX_WIDTH)?.unwrap_or(vocabulary);
        let streams = (keys.size_or_zero(&["altup_num_inputs"])? - 1.0).max(0.0);
        let low_rank = self.layers as f64 * keys.size_or_zero(&["laurel_rank"])?;
        Ok((rows * width, hidden * (3.0 * width + 2.0 * streams * hidden + 2.0 * low_rank)))
    }

    /// Makes the weights as large as their files are. A size that no encoding gives is that of a stub, and is ignored.
    fn fit_to_files(&self, model: &mut Model, bytes: f64) {
        let counted = model.weights.total();
        let bits = 8.0 * bytes / counted.parameters;
        if !(1.0..=64.0).contains(&bits) {
            return;
        }
        if self.is_multimodal && bytes >= counted.bytes {
            model.weights.idle.bytes = bytes - counted.bytes;
            return;
        }
        let Weights { body, head, lookup, experts, .. } = &mut model.weights;
        [body, head, lookup, experts].into_iter().for_each(|group| group.bytes *= bytes / counted.bytes);
        if model.stored.is_none() || !(0.9..=1.1).contains(&(bytes / counted.bytes)) {
            model.stored = Some(Encoding::new("as stored", bits));
        }
    }
}

/// Counting these as plain decoders would give a wrong answer.
fn refuse_other_designs(keys: &Keys, model_type: &str, is_known: bool) -> Result<()> {
    let is_recurrent =
        |name: &str| name == "conv" || ["mamba", "ssm_", "rwkv", "linear_att"].iter().any(|word| name.contains(word));
    let mut names =
        (keys.list("layer_types").iter().filter_map(Value::as_str)).chain(keys.0.keys().map(String::as_str));
    if !is_known && (is_recurrent(model_type) || names.any(is_recurrent)) {
        return Err(format!("{model_type:?} has recurrent layers of a kind not known here; give its parameter count"));
    }
    if keys.is_set("is_encoder_decoder")? || model_type.contains("bert") {
        return Err(format!("{model_type:?} has an encoder, and only decoder-only models are modelled"));
    }
    Ok(())
}
