//! `ridgepoint tune`: searches the kernel variants and saves the winners.

use std::path::PathBuf;
use std::time::Duration;

use ridgepoint::internal::units::{format, parse};
use ridgepoint::{Tuned, Tuner};
use serde_json::{Value, json};

use crate::adapter_args::AdapterArgs;
use crate::failure::Outcome;
use crate::model_args::ModelArgs;
use crate::output::{Output, bold, paragraphs, set_figure, table};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// Cases such as matmul:1024x1024x1024 or linear:1x4096x4096:q4_0 [default: some common shapes of the main operations]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,

    /// The time to spend in all, such as 30s or 5min
    #[arg(long, value_name = "DURATION", default_value = "2min", value_parser = parse::duration)]
    budget: Duration,

    /// The folder to save the winners in [default: RIDGEPOINT_CACHE, or the platform's cache folder]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    adapter: AdapterArgs,
}

pub fn run(args: &Args, output: Output) -> Outcome {
    let layers = args.model.layers()?;
    let notes = layers.as_ref().map_or(&[][..], |layers| &layers.notes);
    let trials = layers.iter().flat_map(|layers| layers.shape.trials(layers.prompt_tokens)).collect();
    let gpu =
        args.cache.iter().fold(args.adapter.builder(), |builder, folder| builder.tuning_folder(folder)).build()?;
    let tuner = Tuner::new(&gpu).trials(trials).budget(args.budget).must_save().on_progress(Progress::follower());
    let results = args.cases.iter().fold(tuner, Tuner::case).run()?;

    let file = gpu.tuning_file().map(|path| path.display().to_string());
    let adapter = gpu.adapter();
    let json = json!({
        "format": 1,
        "version": env!("CARGO_PKG_VERSION"),
        "adapter": { "name": adapter.name(), "backend": adapter.backend().to_string(), "software": adapter.is_software() },
        "file": file,
        "notes": notes,
        "tuned": results.iter().map(as_json).collect::<Vec<_>>(),
    });
    output.print(&json, || {
        if results.is_empty() {
            return "These cases have only one variant here, so there is nothing to tune.".to_owned();
        }
        let rejections = results.iter().flat_map(Tuned::rejected);
        paragraphs([
            bold(adapter),
            table(&["Class", "Winner", ">Time", ">Over the default", ">Not tried"], results.iter().map(as_row)),
            rejections.map(|(variant, error)| format!("Rejected {variant}: {error}")).collect::<Vec<_>>().join("\n"),
            notes.join("\n"),
            file.map(|file| format!("Tuning cache: {file}")).unwrap_or_default(),
        ])
    })
}

fn as_row(tuned: &Tuned) -> [String; 5] {
    let gain =
        tuned.default_seconds().map_or("it failed".to_owned(), |default| format!("{:.2}x", default / tuned.seconds()));
    [
        tuned.class().to_owned(),
        tuned.variant().to_owned(),
        format::seconds(tuned.seconds()),
        gain,
        tuned.untried().to_string(),
    ]
}

fn as_json(tuned: &Tuned) -> Value {
    let rejected = tuned.rejected().map(|(variant, error)| json!({ "variant": variant, "reason": error.to_string() }));
    let mut json = json!({
        "class": tuned.class(),
        "variant": tuned.variant(),
        "seconds": tuned.seconds(),
        "untried": tuned.untried(),
        "rejected": rejected.collect::<Vec<_>>(),
    });
    set_figure(&mut json, "default_seconds", tuned.default_seconds(), Some("the default variant was rejected"));
    json
}
