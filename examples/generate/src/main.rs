//! Generates text with a Llama-architecture model, through ridgepoint's public API alone.
//!
//! ```text
//! cargo run --release -p generate -- --prompt "The three largest rivers in Europe are"
//! ```
//!
//! Start with llama.rs, which is the model, and generation.rs, which is the loop around it. The other files read a
//! model from disk. docs/generate.md describes the options.

mod checkpoint;
mod config;
mod generation;
mod hub;
mod llama;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;
use ridgepoint::predict::{Hardware, Model, Predictor};
use ridgepoint::roofline::{Profiler, Roofs};
use ridgepoint::{DType, Gpu, Precision, Tensor};
use serde_json::json;

use checkpoint::Checkpoint;
use generation::generate;
use llama::Llama;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Continues a prompt with a Llama-architecture model, and sets its speed beside what the GPU's bandwidth allows.
#[derive(Debug, Parser)]
#[command(name = "generate")]
struct Args {
    /// A model's name on Hugging Face, or a folder with its config.json, tokenizer.json and safetensors files
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// The text to continue. No chat template is applied
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "The three largest rivers in Europe are",
        allow_hyphen_values = true
    )]
    prompt: String,
    /// How many tokens to add, unless the model ends its text sooner
    #[arg(long, value_name = "N", default_value = "64")]
    tokens: NonZeroUsize,
    /// Convert the weights on loading: q8_0, q4_0, f16, bf16 or f32 [default: as stored]
    #[arg(long, value_name = "DTYPE", value_parser = weight_dtype)]
    weights: Option<DType>,
    /// `fast` takes the GPU's fastest arithmetic and an f16 cache, and `full` computes everything in f32
    #[arg(long, default_value = "fast", value_parser = precision)]
    precision: Precision,
    /// Generate once more under the profiler, and print its table
    #[arg(long)]
    profile: bool,
    /// Print the new tokens and the rates as JSON
    #[arg(long)]
    json: bool,
}

fn weight_dtype(name: &str) -> std::result::Result<DType, &'static str> {
    let dtype = name
        .parse()
        .ok()
        .filter(|dtype| matches!(dtype, DType::Q8_0 | DType::Q4_0 | DType::F16 | DType::BF16 | DType::F32));
    dtype.ok_or("it takes q8_0, q4_0, f16, bf16 or f32")
}

fn precision(name: &str) -> std::result::Result<Precision, &'static str> {
    match name {
        "fast" => Ok(Precision::Fast),
        "full" => Ok(Precision::Full),
        _ => Err("it takes fast or full"),
    }
}

fn main() -> ExitCode {
    let measure = |gpu: &Gpu| {
        eprintln!("Measuring the roofs of {}...", gpu.adapter());
        Roofs::measure(gpu)
    };
    match run(&Args::parse(), measure, &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Compiles the kernels of a prompt and of a step together, on several threads.
fn precompile(llama: &mut Llama, prompt_tokens: usize) -> Result<()> {
    let gpu = llama.gpu().clone();
    let pass = |tokens| {
        llama.forget();
        llama.forward(&Tensor::zeros(&gpu, &[tokens], DType::U32)?).map(drop)
    };
    Ok(gpu.precompile(|| [prompt_tokens, 1].into_iter().try_for_each(pass))?)
}

fn run(args: &Args, roofs: impl FnOnce(&Gpu) -> ridgepoint::Result<Roofs>, out: &mut impl Write) -> Result<()> {
    // Whatever can be refused is, before the weights are downloaded.
    let checkpoint = Checkpoint::open(&args.model)?;
    let (config, tokenizer) = (checkpoint.config()?, checkpoint.tokenizer()?);
    let prompt = tokenizer.encode(args.prompt.as_str(), true)?.get_ids().to_vec();
    let tokens = args.tokens.get();
    let context = config.context_for(&prompt, tokens)?;

    let gpu = Gpu::new()?;
    let mut llama = Llama::new(&gpu, config, checkpoint.weights(&gpu, args.weights)?, context, args.precision)?;
    precompile(&mut llama, prompt.len())?;
    // Some drivers finish compiling at a kernel's first use. A short run beforehand keeps that out of the rates.
    generate(&mut llama, &prompt, tokens.min(2), |_| Ok(()))?;

    // A token may end within a character, and its spacing may depend on the one before, so decoding keeps state.
    let (mut decoder, mut text) = (tokenizer.decode_stream(true), String::new());
    prompt.iter().try_for_each(|&id| decoder.step(id).map(drop))?;
    let mut stream = |piece: &str| if args.json { Ok(()) } else { write!(out, "{piece}").and_then(|()| out.flush()) };
    stream(&args.prompt)?;
    let generation = generate(&mut llama, &prompt, tokens, |id| {
        let piece = decoder.step(id)?.unwrap_or_default();
        text += &piece;
        Ok(stream(&piece)?)
    })?;
    stream("\n")?;

    // Each new token reads every weight and the cache so far, so the rate of reading sets a ceiling.
    let roofs = roofs(&gpu)?;
    let hardware = Hardware::new(roofs.read_bytes_per_s()).flops_per_s(roofs.f32_flops_per_s());
    let model = Model::from_path(checkpoint.file("config.json")?)?;
    let mean_context = prompt.len() + generation.ids.len() / 2;
    let predictor =
        Predictor::new(&model, &hardware).weights(llama.weight_dtype()).kv(llama::cache_dtype(args.precision));
    let ceiling = predictor.context(mean_context as u64).run()?.decode().ceiling_tokens_per_s();

    if args.json {
        let report = json!({
            "ids": generation.ids,
            "text": text,
            "prefill_tokens_per_s": generation.prefill_tokens_per_s,
            "decode_tokens_per_s": generation.decode_tokens_per_s,
            "ceiling_tokens_per_s": ceiling,
        });
        writeln!(out, "{report}")?;
    } else {
        eprintln!("Prefill: {:.1} tokens/s for {} tokens", generation.prefill_tokens_per_s, prompt.len());
        if let Some(rate) = generation.decode_tokens_per_s {
            eprintln!("Decode:  {rate:.1} tokens/s, {:.0}% of the ceiling of {ceiling:.1}", 100.0 * rate / ceiling);
        }
    }

    if args.profile {
        // Profiling slows the work down, so it gets a run of its own.
        let profiler = Profiler::start(&gpu, &roofs)?;
        generate(&mut llama, &prompt, tokens, |_| Ok(()))?;
        let profile = profiler.finish()?;
        if args.json { eprintln!("{profile}") } else { writeln!(out, "\n{profile}")? }
    }
    Ok(())
}
