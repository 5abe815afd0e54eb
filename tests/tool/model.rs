//! `ridgepoint bench --model` and `ridgepoint tune --model`.

use std::fs;

use serde_json::json as object;
use tempfile::TempDir;

use crate::run::{fails, json};

/// A folder with the config of a tiny model, and no weights.
fn tiny_model() -> TempDir {
    let config = object!({
        "model_type": "llama", "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2,
        "num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 96,
    });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    folder
}

#[test]
#[ignore = "slow"]
fn bench_gives_both_rates_with_their_ceilings_and_kernels() {
    let folder = tiny_model();
    let model = folder.path().to_str().unwrap();
    let report = json(&["bench", "--model", model, "--prompt-tokens=16", "--new-tokens=2", "--quick"]);
    for (test, name) in report["tests"].as_array().unwrap().iter().zip(["pp16", "tg2"]) {
        assert_eq!(test["test"], name);
        assert!(test["tokens_per_s"].as_f64().unwrap() > 0.0 && test["ceiling_tokens_per_s"].as_f64().unwrap() > 0.0);
        assert!(!test["kernels"].as_array().unwrap().is_empty());
    }
}

#[test]
#[ignore = "slow"]
fn tune_takes_its_classes_from_the_model() {
    let folder = tiny_model();
    let model = folder.path().to_str().unwrap();
    let report = json(&["tune", "--model", model, "--prompt-tokens=16", "--budget=60s", "--cache", model]);
    let classes: Vec<_> = report["tuned"].as_array().unwrap().iter().map(|tuned| tuned["class"].to_string()).collect();
    assert!(classes.iter().any(|class| class.contains(":1x128x64")), "{classes:?}");
}

#[test]
fn a_model_that_cannot_be_read_or_held_is_named() {
    let empty = tempfile::tempdir().unwrap();
    fails(&["bench", "--model", empty.path().to_str().unwrap()], 1, "config.json");
    fails(&["bench", "--params", "8B", "--new-tokens=0"], 2, "--new-tokens");
    fails(&["tune", "--params", "8B", "linear:1x64x64"], 2, "--params");
}
