use super::cluster::Layout;
use super::workload::Workload;
use super::{Cluster, Decode, Encoding, FirstToken, Hardware, Model, Offload, Prediction};
use crate::roofline::Bound;
use crate::units::format;
use crate::{Cost, DType, Error, Result};

const DEFAULT_CONTEXT: u64 = 4096;
const DEFAULT_PROMPT: u64 = 512;
const MAX_CONTEXT: u64 = 1 << 30;
const MAX_BATCH: u64 = 1 << 20;

/// The shares of the datasheet's bandwidth at which a tuned engine, zeux/calm, decodes on an RTX 4090 and on Apple chips.
const BANDWIDTH_SHARES: (f64, f64) = (0.69, 0.92);
/// The share of the datasheet's bandwidth that a good probe measures.
const MEASURED_SHARE: f64 = 0.95;
/// Assumed: what large matrix products reach in a whole model.
const COMPUTE_SHARES: (f64, f64) = (0.4, 0.7);
/// Assumed for the slow end: ten kernel launches a layer at 5 µs each, which is what limits a small model.
const LAUNCH_SECONDS_PER_LAYER: f64 = 50e-6;

/// Predicts memory and speed. See the [module](super) for an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Predictor<'a> {
    model: &'a Model,
    hardware: &'a Hardware,
    cluster: Option<&'a Cluster>,
    weights: Option<Encoding>,
    kv: Encoding,
    context: Option<u64>,
    prompt_tokens: Option<u64>,
    batch: u64,
}

impl<'a> Predictor<'a> {
    /// One sequence of this model on this GPU.
    pub fn new(model: &'a Model, hardware: &'a Hardware) -> Self {
        let kv = DType::F16.into();
        Self { model, hardware, cluster: None, weights: None, kv, context: None, prompt_tokens: None, batch: 1 }
    }

    /// Sets how the weights are stored. The default is as the model's file says, or else f16.
    pub fn weights(self, encoding: impl Into<Encoding>) -> Self {
        Self { weights: Some(encoding.into()), ..self }
    }

    /// Sets how the KV cache is stored. The default is f16.
    pub fn kv(self, encoding: impl Into<Encoding>) -> Self {
        Self { kv: encoding.into(), ..self }
    }

    /// Sets the tokens already in each sequence. The default is 4096, or the model's limit if that is less, or the
    /// prompt if that is more.
    pub fn context(self, tokens: u64) -> Self {
        Self { context: Some(tokens), ..self }
    }

    /// Sets the length of each prompt. The default is 512, or the context if that is less and not 0.
    pub fn prompt_tokens(self, tokens: u64) -> Self {
        Self { prompt_tokens: Some(tokens), ..self }
    }

    /// Sets the sequences decoded together, in each replica of a cluster.
    pub fn batch(self, batch: u64) -> Self {
        Self { batch, ..self }
    }

    /// Spreads the model over several such GPUs, or confines it to a slice of one.
    pub fn cluster(self, cluster: &'a Cluster) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// Makes the prediction.
    pub fn run(&self) -> Result<Prediction> {
        self.hardware.validate()?;
        let (context, prompt_tokens) = self.lengths()?;
        let layout = self.cluster.map(|cluster| cluster.layout(self.model, self.hardware)).transpose()?;
        let hardware = layout.as_ref().map_or(self.hardware, |layout| &layout.hardware);
        let workload = Workload {
            model: self.model,
            weights: self.weights.as_ref().map_or(self.model.weights, |weights| self.model.weights.encoded_as(weights)),
            kv_bytes_per_value: self.kv.bits_per_value() / 8.0,
            split: layout.as_ref().map(|layout| layout.split).unwrap_or_default(),
        };
        let scenario =
            Scenario { workload, hardware, layout: layout.as_ref(), batch: self.batch as f64, context: context as f64 };

        let cached_tokens = context.max(self.prompt_tokens.unwrap_or(0));
        let [weight_bytes, kv_cache_bytes, working_bytes] = [
            scenario.workload.held_weight_bytes(),
            scenario.workload.held_cache_bytes(scenario.batch, cached_tokens as f64),
            scenario.workload.working_bytes(scenario.batch),
        ]
        .map(f64::ceil);
        let needed = weight_bytes + kv_cache_bytes + working_bytes;
        if needed >= u64::MAX as f64 {
            return Err(Error::invalid(
                "predict",
                format!("a need for {needed:e} bytes"),
                "a smaller batch or context",
            ));
        }
        let fits = fits(needed, hardware.memory);
        let first_token = scenario.first_token(prompt_tokens as f64);
        let decode = scenario.decode();
        let total = scenario.workload.weights.total();
        let weights = self.weights.as_ref().or(self.model.stored.as_ref());
        Ok(Prediction {
            context,
            prompt_tokens,
            batch: self.batch,
            weights: weights.map_or(DType::F16.name().into(), Encoding::to_string),
            bits_per_weight: 8.0 * total.bytes / total.parameters,
            kv: self.kv.to_string(),
            weight_bytes: weight_bytes as u64,
            kv_cache_bytes: kv_cache_bytes as u64,
            working_bytes: working_bytes as u64,
            needed_bytes: needed as u64,
            available_bytes: hardware.memory.map(|(least, most)| (least as u64, most as u64)),
            offload: hardware
                .memory
                .filter(|_| fits == Ok(false))
                .and_then(|(_, most)| scenario.offload(needed - most)),
            fits: fits.as_ref().ok().copied(),
            fits_reason: fits.err(),
            first_token_reason: first_token.is_none().then(|| NO_COMPUTE_ROOF.into()),
            first_token,
            cluster: scenario
                .layout
                .map(|layout| layout.estimate(self.model, scenario.batch, decode.ceiling_tokens_per_s)),
            decode,
            notes: self.notes(cached_tokens),
        })
    }

    /// The context and the prompt, with their defaults.
    fn lengths(&self) -> Result<(u64, u64)> {
        let usual = DEFAULT_CONTEXT.min(self.model.max_context().unwrap_or(u64::MAX));
        let context = self.context.unwrap_or(usual.max(self.prompt_tokens.unwrap_or(0)));
        let prompt =
            self.prompt_tokens.unwrap_or(if context == 0 { DEFAULT_PROMPT } else { DEFAULT_PROMPT.min(context) });
        let limits = [
            ("prompt", prompt, 1, MAX_CONTEXT),
            ("context", context, 0, MAX_CONTEXT),
            ("batch", self.batch, 1, MAX_BATCH),
        ];
        match limits.into_iter().find(|&(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => Err(Error::invalid(
                "predict",
                format!("a {name} of {value}"),
                format!("{least} to {}", format::grouped(most)),
            )),
            None => Ok((context, prompt)),
        }
    }

    fn notes(&self, cached_tokens: u64) -> Vec<String> {
        let mut notes = self.model.notes.clone();
        if self.weights.is_none() && self.model.stored.is_none() {
            notes.push("The weights are taken to be f16, since nothing says how they are stored.".into());
        }
        if let Some(limit) = self.model.max_context().filter(|&limit| limit < cached_tokens) {
            notes.push(format!("The model was made for a context of at most {} tokens.", format::grouped(limit)));
        }
        notes
    }
}

const NO_COMPUTE_ROOF: &str = "the GPU's arithmetic rate is not known";

/// Whether `needed` bytes fit, or why that is not known.
fn fits(needed: f64, memory: Option<(f64, f64)>) -> Result<bool, String> {
    match memory.ok_or("the GPU's memory size is not known")? {
        (least, most) if least < needed && needed <= most => Err(format!(
            "it fits the {} version of this GPU, but not the {} one",
            format::memory(most),
            format::memory(least)
        )),
        (least, _) => Ok(needed <= least),
    }
}

/// A prediction's inputs, all settled.
struct Scenario<'a> {
    workload: Workload<'a>,
    hardware: &'a Hardware,
    layout: Option<&'a Layout<'a>>,
    batch: f64,
    context: f64,
}

/// The time of one pass through the model.
struct Times {
    at_roof: f64,
    shortest: f64,
    longest: f64,
}

impl Times {
    /// The ceiling and the expected range, for a pass that yields `tokens` tokens.
    fn rates(&self, tokens: f64) -> (f64, (f64, f64)) {
        (tokens / self.at_roof, (tokens / self.longest, tokens / self.shortest))
    }
}

impl Scenario<'_> {
    fn decode(&self) -> Decode {
        let cost = self.workload.decode(self.batch, self.context);
        let (memory, compute) = self.roof_seconds(cost);
        let bound = if compute > memory { Bound::Compute } else { Bound::Memory };
        let (ceiling_tokens_per_s, expected_tokens_per_s) = self.times(memory, compute, self.batch).rates(self.batch);
        let compute_bound_batch = self.compute_bound_batch(self.context);
        Decode {
            ceiling_tokens_per_s,
            expected_tokens_per_s,
            basis: self.basis(bound),
            bytes_per_step: cost.bytes(),
            flops_per_step: cost.flops(),
            bound,
            compute_bound_batch: compute_bound_batch.ok(),
            compute_bound_batch_without_context: self.compute_bound_batch(0.0).ok(),
            compute_bound_batch_reason: compute_bound_batch.err().map(str::to_owned),
        }
    }

    fn first_token(&self, prompt_tokens: f64) -> Option<FirstToken> {
        self.hardware.flops?;
        let (memory, compute) = self.roof_seconds(self.workload.prefill(self.batch, prompt_tokens));
        let times = self.times(memory, compute, self.batch * prompt_tokens);
        Some(FirstToken { floor_seconds: times.at_roof, expected_seconds: (times.shortest, times.longest) })
    }

    /// The two memories are read one after the other, as a token moves through the layers.
    fn offload(&self, spilled: f64) -> Option<Offload> {
        if self.layout.is_some_and(|layout| layout.split.gpus() > 1.0) {
            return None;
        }
        let cost = self.workload.decode(self.batch, self.context);
        let slow_bytes = self.workload.spilled_reads(self.batch, spilled).min(cost.bytes());
        let system_bandwidth_bytes_per_s = self.hardware.system_bandwidth();
        let memory = (cost.bytes() - slow_bytes) / self.hardware.bandwidth + slow_bytes / system_bandwidth_bytes_per_s;
        let times = self.times(memory, self.roof_seconds(cost).1, self.batch);
        let (ceiling_tokens_per_s, expected_tokens_per_s) = times.rates(self.batch);
        Some(Offload {
            system_bytes: spilled as u64,
            system_bandwidth_bytes_per_s,
            ceiling_tokens_per_s,
            expected_tokens_per_s,
        })
    }

    /// Arithmetic grows in step with the batch and reads grow no faster, so the roofs cross at most once.
    fn compute_bound_batch(&self, context: f64) -> Result<u64, &'static str> {
        self.hardware.flops.ok_or(NO_COMPUTE_ROOF)?;
        let compute_binds = |batch: u64| {
            let (memory, compute) = self.roof_seconds(self.workload.decode(batch as f64, context));
            compute > memory
        };
        if !compute_binds(MAX_BATCH) {
            return Err("at this context, each sequence's KV cache takes longer to read than its arithmetic takes");
        }
        let (mut below, mut at) = (0, MAX_BATCH);
        while at - below > 1 {
            let middle = below.midpoint(at);
            *(if compute_binds(middle) { &mut at } else { &mut below }) = middle;
        }
        Ok(at)
    }

    /// The time that `cost` takes at the memory roof and at the compute roof.
    fn roof_seconds(&self, cost: Cost) -> (f64, f64) {
        (cost.bytes() / self.hardware.bandwidth, self.hardware.flops.map_or(0.0, |flops| cost.flops() / flops))
    }

    fn times(&self, memory: f64, compute: f64, tokens: f64) -> Times {
        let model = self.workload.model;
        let collectives = self.layout.map_or(0.0, |layout| layout.forward_seconds(model, tokens));
        let at =
            |memory_share: f64, compute_share: f64| (memory / memory_share).max(compute / compute_share) + collectives;
        let (low, high) = self.bandwidth_shares();
        Times {
            at_roof: at(1.0, 1.0),
            shortest: at(high, COMPUTE_SHARES.1),
            longest: at(low, COMPUTE_SHARES.0) + LAUNCH_SECONDS_PER_LAYER * model.layers.len() as f64,
        }
    }

    fn bandwidth_shares(&self) -> (f64, f64) {
        let of_datasheet = if self.hardware.measured { MEASURED_SHARE } else { 1.0 };
        (BANDWIDTH_SHARES.0 / of_datasheet, BANDWIDTH_SHARES.1 / of_datasheet)
    }

    fn basis(&self, bound: Bound) -> String {
        let shares = |(low, high)| format::range(low, high, format::percent);
        let source = if self.hardware.measured { "measured" } else { "datasheet" };
        let main = match bound {
            Bound::Memory => {
                format!("tuned engines reach {} of the {source} bandwidth", shares(self.bandwidth_shares()))
            }
            Bound::Compute => format!("an assumed {} of the {source} compute roof", shares(COMPUTE_SHARES)),
        };
        format!(
            "{main}; the low end adds an assumed {} a layer for launches",
            format::seconds(LAUNCH_SECONDS_PER_LAYER)
        )
    }
}
