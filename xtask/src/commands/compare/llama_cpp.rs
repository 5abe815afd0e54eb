//! `ridgepoint bench --model` and `llama-bench`, by turns on the same GGUF file.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::driver::Driver;
use crate::llama_cpp::{LlamaCpp, Shape};
use crate::{Result, cargo, table};

const ROUNDS: usize = 3;

const SMOLLM2_135M: Shape = Shape { layers: 30, width: 576, hidden: 1536, heads: 9, kv_heads: 3, vocabulary: 49_152 };

#[derive(clap::Args)]
#[group(id = "model", multiple = true, requires = "llama_cpp")]
pub struct Args {
    /// How the weights are stored
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', default_value = "q4_0,q8_0,f16")]
    weights: Vec<String>,

    /// The prompt's length
    #[arg(long, value_name = "TOKENS", default_value = "512")]
    prompt_tokens: String,

    /// How many tokens to generate
    #[arg(long, value_name = "TOKENS", default_value = "128")]
    new_tokens: String,
}

/// Tokens a second for the prompt, and in generating.
type Rates = [f64; 2];

pub fn run(args: &Args) -> Result<ExitCode> {
    let tool = cargo::executable("ridgepoint", &["--release", "--bin", "ridgepoint"])?;
    let (sh, driver) = (Shell::new()?, Driver::unless_a_gpu_works(&tool)?);
    let llama_cpp = LlamaCpp::with_model(&sh, SMOLLM2_135M)?;

    let mut rows = Vec::new();
    for weights in &args.weights {
        let model = llama_cpp.quantised(&sh, weights)?;
        let contest = Contest { sh: &sh, driver: &driver, args, model: &model };
        let round = |_| {
            let (ours, adapter) = contest.ours(&tool)?;
            Ok((ours, contest.theirs(&llama_cpp.bench(), &adapter)?))
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect::<Result<_>>()?;
        for (test, name) in [format!("pp{}", args.prompt_tokens), format!("tg{}", args.new_tokens)].iter().enumerate() {
            let mut pairs: Vec<_> = rounds.iter().map(|(ours, theirs)| (ours[test], theirs[test])).collect();
            pairs.sort_by(|a, b| f64::total_cmp(&(a.0 / a.1), &(b.0 / b.1)));
            let ((ours, theirs), ratio) = (pairs[ROUNDS / 2], |round: usize| pairs[round].0 / pairs[round].1);
            let ratios = format!("{:.1} ({:.1} to {:.1})", ratio(ROUNDS / 2), ratio(0), ratio(ROUNDS - 1));
            rows.push(vec![weights.clone(), name.clone(), format!("{ours:.1}"), format!("{theirs:.1}"), ratios]);
        }
    }
    println!("{}", table::table(&["Weights", "Test", "ridgepoint", "llama.cpp", "Speed-up"], rows));
    println!("Tokens a second, from the round with the median speed-up of {ROUNDS}.");
    Ok(ExitCode::SUCCESS)
}

struct Contest<'a> {
    sh: &'a Shell,
    driver: &'a Driver,
    args: &'a Args,
    model: &'a Path,
}

impl Contest<'_> {
    /// Also gives the adapter that ran.
    fn ours(&self, tool: &Path) -> Result<(Rates, Value)> {
        let (Args { prompt_tokens, new_tokens, .. }, model) = (self.args, self.model);
        let bench = cmd!(self.sh, "{tool} bench --model {model} --no-roofs --json").args([
            "--prompt-tokens",
            prompt_tokens,
            "--new-tokens",
            new_tokens,
        ]);
        let report: Value = serde_json::from_str(&self.driver.select_for(bench).read()?)?;
        Ok((rates(&report["tests"], "tokens_per_s")?, report["adapter"].clone()))
    }

    /// The better of its rates with FlashAttention and without.
    fn theirs(&self, llama_bench: &Path, adapter: &Value) -> Result<Rates> {
        let (Args { prompt_tokens, new_tokens, .. }, model) = (self.args, self.model);
        let mut best: Rates = [0.0; 2];
        for flash in ["0", "1"] {
            let mut bench = cmd!(self.sh, "{llama_bench} -m {model} -fa {flash} -r 2 -o json").args([
                "-p",
                prompt_tokens,
                "-n",
                new_tokens,
            ]);
            if adapter["software"] == true {
                // It passes over a CPU driver unless it is named, and is slowed by its emulated matrix units.
                bench = bench.env("GGML_VK_VISIBLE_DEVICES", "0").env("GGML_VK_DISABLE_COOPMAT", "1");
            }
            let report: Value = serde_json::from_str(&self.driver.select_for(bench).ignore_stderr().read()?)?;
            let (theirs, ours) = (&report[0]["gpu_info"], &adapter["name"]);
            ensure!(theirs == ours, "llama.cpp ran on {theirs}, and ridgepoint on {ours}");
            let rates = rates(&report, "avg_ts")?;
            best = [best[0].max(rates[0]), best[1].max(rates[1])];
        }
        Ok(best)
    }
}

fn rates(tests: &Value, key: &str) -> Result<Rates> {
    let rate = |test: usize| tests[test][key].as_f64().with_context(|| format!("there is no {key} in {tests}"));
    Ok([rate(0)?, rate(1)?])
}
