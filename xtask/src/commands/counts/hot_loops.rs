//! `cargo xtask counts --llama-cpp`: the four hot loops of a model in Q4_0, this crate's beside llama.cpp's.

use std::path::Path;

use anyhow::{Context, ensure};
use xshell::Shell;

use super::chip;
use crate::llama_cpp::{LlamaCpp, Shape};
use crate::table::table;
use crate::vendors::{self, Chip, Mesa, Report};
use crate::{Result, cargo};

const CHIPS: [&str; 4] = ["tgl", "lnl", "gfx1150", "ad107"];

/// Layers as wide as those of Llama 2 7B.
const MODEL: Shape = Shape { layers: 1, width: 4096, hidden: 4096, heads: 32, kv_heads: 32, vocabulary: 256 };

struct Work {
    name: &'static str,
    case: &'static str,
    /// How the name of this crate's shader starts, and that of llama.cpp's pipeline.
    shader: &'static str,
    pipeline: &'static str,
    is_of_the_prompt: bool,
}

const WORK: [Work; 4] = [
    Work {
        name: "GEMV",
        case: "linear:1x4096x4096:q4_0",
        shader: "matmul/gemv",
        pipeline: "mul_mat_vec_q4_0",
        is_of_the_prompt: false,
    },
    Work {
        name: "Prompt matmul",
        case: "fast:512x4096x4096:q4_0",
        shader: "matmul/",
        pipeline: "matmul_q4_0",
        is_of_the_prompt: true,
    },
    Work {
        name: "Prompt attention",
        case: "fast_causal:32x512x512x128:f16",
        shader: "attention/",
        pipeline: "flash_attn",
        is_of_the_prompt: true,
    },
    Work {
        name: "Decoding attention",
        case: "attention:32x1x4096x128:f16",
        shader: "attention/",
        pipeline: "flash_attn",
        is_of_the_prompt: false,
    },
];

/// What llama.cpp prints after it has compiled a pipeline, and so after the compiler's account of it.
const PIPELINE: &str = "ggml_vulkan: pipeline stats for ";

pub fn print() -> Result {
    let (sh, tool) = (Shell::new()?, cargo::tool_for_tests()?);
    let llama_cpp = LlamaCpp::with_model(&sh, MODEL)?;
    let model = llama_cpp.quantised(&sh, "q4_0")?;
    let mut rows = Vec::new();
    for work in WORK {
        for chip in CHIPS.map(chip) {
            let ours = vendors::compile(&tool, chip, &["--defaults", work.case])?;
            let theirs = theirs(&sh, &llama_cpp.bench(), &model, chip, work.is_of_the_prompt)?;
            for (reports, start) in [(ours, work.shader), (theirs, work.pipeline)] {
                let report = (reports.iter().filter(|report| report.shader.starts_with(start)))
                    .max_by_key(|report| report.main_loop.map(|mix| mix.products))
                    .with_context(|| format!("no kernel on {chip} is named {start}"))?;
                let products = report.main_loop.map(|mix| mix.products.to_string());
                let names = [work.name, chip.name, &report.shader].map(str::to_owned);
                rows.push(names.into_iter().chain(report.cells()).chain(products).collect());
            }
        }
    }
    let headings = [&["Work", "Chip", "Kernel"], Report::HEADINGS, &[">Products"]].concat();
    println!(
        "{}\n\n{}\nProducts: the multiply-adds of the loop for each lane.",
        table(&headings, rows),
        Report::LEGEND
    );
    Ok(())
}

/// The reports on the pipelines that llama.cpp compiles for a prompt of 512, or else for one new token.
fn theirs(sh: &Shell, llama_bench: &Path, model: &Path, chip: Chip, is_prompt: bool) -> Result<Vec<Report>> {
    let mesa = Mesa::install()?;
    let bench = mesa.with_statistics(mesa.command(sh, chip, llama_bench.as_os_str())?)?.arg("-m").arg(model);
    let tokens = if is_prompt { ["-p", "512", "-n", "0"] } else { ["-p", "0", "-n", "1"] };
    // It takes a part of the names to report, and they all have this one.
    let bench = bench.args(tokens).args(["-fa", "1", "-r", "1", "--no-warmup"]).env("GGML_VK_PIPELINE_STATS", "_");
    let output = bench.ignore_status().output()?;
    ensure!(output.status.success(), "llama-bench on {chip}: {}", output.status);
    let log = String::from_utf8_lossy(&output.stderr);
    let sections = Vec::from_iter(log.split(PIPELINE));
    let report = |pair: &[&str]| {
        let name = pair[1].split(':').next().unwrap_or_default();
        Ok(Report { shader: name.to_owned(), ..Report::of_compiler(chip.vendor, pair[0])? })
    };
    sections.windows(2).map(report).collect()
}
