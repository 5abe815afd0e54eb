//! The counts by which the GPU kernels are judged, on the layers of a model the size of Llama 2 7B.

use std::collections::{HashMap, HashSet};

use ridgepoint::internal::cases::catalogue::{self, matmul::Product};
use ridgepoint::internal::cases::model::{Decoder, Shape};
use ridgepoint::internal::cases::{Case, PRESETS, Preset};
use ridgepoint::internal::runtime::{Arithmetic, Capabilities, Dispatch, Speedup, count_submissions};
use ridgepoint::{DType, Gpu};
use simulator::{Counts, Options, Traffic, count};

use crate::{Result, table};

const HIDDEN: usize = 4096;
const PROMPT: usize = 512;

/// From the 865 tokens a second that llama.cpp is published to reach on a prompt of this model.
const ARC_140V_FLOPS_PER_S: f64 = 11e12;

/// The name of a matmul's weights in its shaders.
const WEIGHTS: &str = "b_data";

pub fn print(gpu: &Gpu) -> Result {
    let planners =
        Planners(PRESETS.iter().filter(|it| !it.capabilities.is_software()).map(|it| (it, it.handle(gpu))).collect());
    let sections = [decoding(&planners)?, prompts(&planners)?, attention(&planners)?, model(&planners)?];
    let rows = sections.concat().into_iter().map(|(figure, value)| vec![figure.to_owned(), value]);
    println!("{}", table(&["Count, from the simulator and the plans", ">Value"], rows.collect()));
    Ok(())
}

type Rows = Vec<(&'static str, String)>;

/// A handle for each kind of GPU.
struct Planners(Vec<(&'static Preset, Gpu)>);

impl Planners {
    fn named(&self, name: &str) -> &Gpu {
        &self.0.iter().find(|(preset, _)| preset.name == name).expect("there is such a preset").1
    }

    fn all(&self) -> impl Iterator<Item = &Gpu> {
        self.0.iter().map(|(_, gpu)| gpu)
    }

    /// Those with matrix units or integer dots.
    fn fast(&self) -> impl Iterator<Item = &Gpu> {
        self.all().filter(|gpu| gpu.capabilities().matrix_tile.is_some() || gpu.capabilities().integer_dots)
    }
}

/// The dispatch of a case's default plan that does the most arithmetic, with the counts of a few of its workgroups.
struct Sampled {
    dispatch: Dispatch<()>,
    counts: Counts,
}

impl Sampled {
    fn new(gpu: &Gpu, case: &Case) -> Result<Self> {
        let dispatches = case.trace(gpu)?.dispatches.into_iter();
        let dispatch =
            dispatches.max_by(|a, b| a.cost.flops().total_cmp(&b.cost.flops())).ok_or("it has no dispatch")?;
        // AMD's drivers run compute shaders at 64 unless they are asked not to, which wgpu cannot do.
        let width = match gpu.capabilities().subgroups {
            Some((32.., 64..)) => 64,
            _ => 32,
        };
        let counts = count(&dispatch, Options { sample: Some(1), ..Options::new(width) })?;
        Ok(Self { dispatch, counts })
    }

    fn flops(&self) -> f64 {
        self.dispatch.cost.flops() / f64::from(self.dispatch.groups) * self.counts.workgroups as f64
    }

    /// For a product with `rows` rows, each weight is in two operations a row.
    fn lines_for_1024_weights(&self, rows: usize) -> String {
        format!("{:.0}", self.counts.total(|it| it.lines) as f64 * 1024.0 / (self.flops() / (2 * rows) as f64))
    }

    fn weights(&self) -> &Traffic {
        self.counts.traffic.iter().find(|it| it.name == WEIGHTS).expect("a matmul reads its weights")
    }
}

fn linear(rows: usize, dtype: DType) -> Product {
    Product::linear(&[rows, HIDDEN, HIDDEN], dtype)
}

fn decoding(planners: &Planners) -> Result<Rows> {
    let sample = |product: Product| Sampled::new(planners.named("NVIDIA"), &product.case());
    let lines = |dtype| {
        Ok::<_, crate::Error>(sample(Product::normalized(&[1, HIDDEN, HIDDEN], dtype))?.lines_for_1024_weights(1))
    };
    let reloads = |dtype| Ok::<_, crate::Error>(format!("{:.1}", sample(linear(1, dtype))?.weights().reloads()));
    Ok(vec![
        ("One row with its norm, Q4_0: lines touched for 1,024 weights", lines(DType::Q4_0)?),
        ("One row with its norm, Q4_K: lines touched for 1,024 weights", lines(DType::Q4K)?),
        ("One row, Q4_K: bytes of weights loaded for each byte used", reloads(DType::Q4K)?),
        ("One row, Q6_K: bytes of weights loaded for each byte used", reloads(DType::Q6K)?),
        ("8 rows, Q4_0: lines touched for 1,024 weights", sample(linear(8, DType::Q4_0))?.lines_for_1024_weights(8)),
    ])
}

fn prompts(planners: &Planners) -> Result<Rows> {
    let (mut decoding_shares, mut worst_conflict) = (Vec::new(), 1);
    let products = [linear(PROMPT, DType::Q4_0), linear(PROMPT, DType::Q4_0).fast()].map(Product::case);
    let others = [linear(PROMPT, DType::F16).case(), heads_of_128(PROMPT, "f32")?, heads_of_128(PROMPT, "f16")?];
    for gpu in planners.all() {
        for (number, case) in products.iter().chain(&others).enumerate() {
            let sampled = Sampled::new(gpu, case)?;
            worst_conflict = sampled.counts.worst_conflict.iter().map(|it| it.ways).fold(worst_conflict, usize::max);
            if number < products.len() {
                decoding_shares.push(100 * sampled.weights().loading_invocations / sampled.counts.workgroup_size);
            }
        }
    }
    decoding_shares.sort_unstable();

    let discrete = planners.named("AMD RDNA 3");
    let integrated = Capabilities { discrete: false, ..discrete.capabilities().clone() };
    let radeon = Sampled::new(&discrete.with_overrides(|it| it.capabilities = Some(integrated)), &products[1])?;
    let intensity = radeon.flops() / radeon.counts.total(|it| it.loaded_bytes) as f64;
    Ok(vec![
        (
            "512 rows, Q4_0: lanes that decode while a tile is staged, over all GPUs",
            format!("{} to {}%", decoding_shares[0], decoding_shares[decoding_shares.len() - 1]),
        ),
        ("512 rows, Q4_0, `Fast`: FLOPs for each byte loaded, on an integrated Radeon", format!("{intensity:.0}")),
        ("Tiled matmul and attention: ways of the worst bank conflict", worst_conflict.to_string()),
    ])
}

fn heads_of_128(keys: usize, dtype: &str) -> Result<Case> {
    Ok(catalogue::parse(&format!("attention:32x{PROMPT}x{keys}x128:{dtype}"))?)
}

fn attention(planners: &Planners) -> Result<Rows> {
    let gpu = planners.named("AMD RDNA 3");
    // The difference between two lengths leaves out what comes before and after the loop.
    let barriers = |dtype| {
        let [short, long] = [128, 192].map(|keys| Sampled::new(gpu, &heads_of_128(keys, dtype)?));
        Ok::<_, crate::Error>((long?.counts.barriers - short?.counts.barriers).to_string())
    };
    let on_matrix_units = Sampled::new(gpu, &heads_of_128(128, "f16")?)?.counts;
    let one_query = Sampled::new(gpu, &catalogue::parse("attention:32x1x16384x128:f16")?)?.counts;
    Ok(vec![
        ("Prompt attention, heads of 128, tiled: barriers for 64 keys", barriers("f32")?),
        ("The same on matrix units: barriers for 64 keys", barriers("f16")?),
        ("The same on matrix units: bytes of workgroup memory", on_matrix_units.workgroup_bytes.to_string()),
        ("Decoding attention: barriers in the loop", one_query.barriers_in_loops.to_string()),
    ])
}

/// Llama 2 7B in Q4_0.
fn llama() -> Shape {
    let (layers, head) = (vec![[DType::Q4_0; 6]; 32], DType::Q6K);
    let (heads, kv_heads, head_size, gated) = (32, 32, 128, true);
    Shape { hidden: HIDDEN, heads, kv_heads, head_size, feed_forward: 11_008, gated, vocabulary: 32_000, layers, head }
}

fn model(planners: &Planners) -> Result<Rows> {
    let mut least_share = 1.0f64;
    for gpu in planners.fast() {
        let mut by_kernel = HashMap::new();
        for dispatch in Decoder::trace(gpu, &llama(), 0, PROMPT)?.dispatches {
            *by_kernel.entry(dispatch.kernel).or_insert(0.0) += dispatch.cost.flops();
        }
        let fast = by_kernel.iter().filter(|(kernel, _)| kernel.arithmetic() != Arithmetic::Floats);
        least_share = least_share.min(fast.map(|(_, flops)| flops).sum::<f64>() / by_kernel.values().sum::<f64>());
    }

    let intel = planners.named("Intel, integrated");
    let submissions = |speedup| {
        let prompt = Decoder::trace(&intel.with_overrides(|it| it.speedup = Some(speedup)), &llama(), 0, PROMPT)?;
        Ok::<_, crate::Error>(count_submissions(prompt.dispatches.iter(), intel.capabilities(), speedup).to_string())
    };
    let mut tuned = HashSet::new();
    for trial in llama().trials(PROMPT) {
        tuned.extend(trial.case.trace(intel)?.choices.into_iter().map(|choice| choice.class));
    }
    let mut calls = [Decoder::trace(intel, &llama(), 0, PROMPT)?, Decoder::trace(intel, &llama(), PROMPT, 1)?]
        .map(|pass| pass.choices)
        .concat();
    calls.retain(|call| ["matmul", "flash", "decode"].iter().any(|kind| call.chosen.starts_with(kind)));
    let reached = calls.iter().filter(|call| tuned.contains(&call.class)).count();
    Ok(vec![
        (
            "A prompt of 512: FLOPs on matrix units or integer dots, least over GPUs with either",
            format!("{:.1}%", 100.0 * least_share),
        ),
        ("A prompt of 512: submissions on integrated Intel, before anything is learnt", submissions(Speedup::NONE)?),
        (
            "The same at the speed of an Arc 140V",
            submissions(Speedup::shown_by(ARC_140V_FLOPS_PER_S, intel.capabilities()))?,
        ),
        ("The calls of a prompt and a step that `tune --model` reaches", format!("{reached} of {}", calls.len())),
    ])
}
