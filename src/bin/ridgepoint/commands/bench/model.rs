//! `ridgepoint bench --model`: the rates of reading a prompt and of generating, as `llama-bench` takes them.

use std::time::Instant;

use ridgepoint::internal::cases::model::Decoder;
use ridgepoint::internal::units::format;
use ridgepoint::roofline::{Profile, Profiler, Roofs};
use ridgepoint::{Gpu, Result};
use serde_json::{Value, json};

use super::Args;
use crate::failure::{Failure, Outcome};
use crate::model_args::Layers;
use crate::output::{Output, bold, paragraphs, set_figure, table};
use crate::stop;

const REPETITIONS: usize = 5;

pub fn run(args: &Args, layers: &Layers, output: Output) -> Outcome {
    let gpu = args.report.open()?;
    let tests = [Test::Prompt(layers.prompt_tokens), Test::Generation(args.new_tokens.unwrap_or(128))];
    // Planning comes first, since it refuses at once what the device cannot hold.
    let context = tests[0].tokens().max(tests[1].tokens());
    Decoder::trace(&gpu, &layers.shape, 0, context)?;
    let roofs = if args.no_roofs { None } else { Some(args.report.roofs(&gpu)?) };

    let mut decoder = Decoder::new(&gpu, &layers.shape, context)?;
    gpu.precompile(|| tests.iter().try_for_each(|test| test.record(&mut decoder, || Ok(()))))?;
    let repetitions = if args.report.is_quick() { 2 } else { REPETITIONS };
    let mut timings = Vec::new();
    for test in tests {
        let mut timing =
            Timing { test, rates: test.rates(&gpu, &mut decoder, repetitions)?, ceiling: None, profile: None };
        if let Some(roofs) = roofs {
            timing.ceiling = Some(test.ceiling(&gpu, layers, roofs)?);
            let profiler = Profiler::start(&gpu, &roofs)?;
            test.record(&mut decoder, || Ok(()))?;
            timing.profile = Some(profiler.finish()?);
        }
        timings.push(timing);
    }

    let (adapter, (parameters, bytes)) = (gpu.adapter(), layers.shape.size());
    let json = json!({
        "format": 1,
        "version": env!("CARGO_PKG_VERSION"),
        "adapter": { "name": adapter.name(), "backend": adapter.backend().to_string(), "software": adapter.is_software() },
        "model": { "name": layers.name, "parameters": parameters, "bytes": bytes },
        "quick": args.report.is_quick(),
        "tests": timings.iter().map(Timing::json).collect::<Vec<_>>(),
        "notes": layers.notes,
    });
    output.print(&json, || {
        let (parameters, bytes) = (format::count(parameters as f64), format::memory(bytes as f64));
        let summary = [
            bold(adapter),
            format!("{}, on random weights: a token passes through {parameters} of them, in {bytes}.", layers.name),
            table(&["Test", ">Tokens/s", ">Ceiling", ">Share"], timings.iter().map(Timing::row)),
            layers.notes.join("\n"),
        ];
        let by_kernel = |timing: &Timing| Some(format!("{}\n{}", bold(timing.test.name()), timing.profile.as_ref()?));
        paragraphs(summary.into_iter().chain(timings.iter().filter_map(by_kernel)))
    })
}

/// Each starts from an empty cache.
#[derive(Clone, Copy)]
enum Test {
    /// That many tokens in one pass.
    Prompt(usize),
    /// That many passes of one token, each waited for.
    Generation(usize),
}

impl Test {
    fn tokens(self) -> usize {
        let (Self::Prompt(tokens) | Self::Generation(tokens)) = self;
        tokens
    }

    fn name(self) -> String {
        format!("{}{}", if matches!(self, Self::Prompt(_)) { "pp" } else { "tg" }, self.tokens())
    }

    fn tokens_a_pass(self) -> usize {
        if let Self::Prompt(tokens) = self { tokens } else { 1 }
    }

    fn record(self, decoder: &mut Decoder, after_pass: impl Fn() -> Result<()>) -> Result<()> {
        decoder.forget();
        (0..self.tokens() / self.tokens_a_pass())
            .try_for_each(|_| decoder.forward(self.tokens_a_pass()).and_then(|_| after_pass()))
    }

    /// The tokens a second of each repetition by the wall clock, after one pass to warm up.
    fn rates(self, gpu: &Gpu, decoder: &mut Decoder, repetitions: usize) -> Outcome<Vec<f64>> {
        decoder.forget();
        let logits = decoder.forward(self.tokens_a_pass())?.to_vec::<f32>()?;
        if !logits.iter().all(|logit| logit.is_finite()) || logits.iter().all(|&logit| logit == 0.0) {
            return Err(Failure::Failed(format!("the logits of {} are all zero, or not finite", self.name())));
        }
        let repeat = |_| {
            if stop::is_requested() {
                return Err(Failure::Failed("interrupted".into()));
            }
            let start = Instant::now();
            self.record(decoder, || gpu.sync())?;
            Ok(self.tokens() as f64 / start.elapsed().as_secs_f64())
        };
        (0..repetitions).map(repeat).collect()
    }

    /// The rate at which the middle pass would meet the roofs of the fastest arithmetic that it uses.
    fn ceiling(self, gpu: &Gpu, layers: &Layers, roofs: Roofs) -> Result<f64> {
        let tokens = self.tokens_a_pass();
        let pass = Decoder::trace(gpu, &layers.shape, (self.tokens() - tokens) / 2, tokens)?;
        Ok(tokens as f64 / roofs.for_kernel(pass.arithmetic()).least_seconds(pass.cost))
    }
}

struct Timing {
    test: Test,
    rates: Vec<f64>,
    ceiling: Option<f64>,
    profile: Option<Profile>,
}

impl Timing {
    fn mean(&self) -> f64 {
        self.rates.iter().sum::<f64>() / self.rates.len() as f64
    }

    fn standard_deviation(&self) -> f64 {
        let squares: f64 = self.rates.iter().map(|rate| (rate - self.mean()).powi(2)).sum();
        (squares / (self.rates.len() - 1) as f64).sqrt()
    }

    fn row(&self) -> [String; 4] {
        [
            self.test.name(),
            format!("{:.2} ± {:.2}", self.mean(), self.standard_deviation()),
            self.ceiling.map_or("not measured".into(), |ceiling| format!("{ceiling:.2}")),
            self.ceiling.map(|ceiling| format!("{:.0}%", 100.0 * self.mean() / ceiling)).unwrap_or_default(),
        ]
    }

    fn json(&self) -> Value {
        let kernels = self.profile.iter().flat_map(Profile::kernels).map(|kernel| {
            json!({ "name": kernel.name(), "calls": kernel.calls(), "seconds": kernel.seconds(), "seconds_lost": kernel.seconds_lost() })
        });
        let mut json = json!({
            "test": self.test.name(),
            "tokens_per_s": self.mean(),
            "standard_deviation": self.standard_deviation(),
            "samples": self.rates,
            "kernels": kernels.collect::<Vec<_>>(),
        });
        set_figure(&mut json, "ceiling_tokens_per_s", self.ceiling, Some("the roofs were not measured"));
        json
    }
}
