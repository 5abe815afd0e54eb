//! Translating to MSL, HLSL and SPIR-V, and validating the last.

use std::path::Path;

use anyhow::ensure;
use xshell::{Shell, cmd};

use super::Source;
use crate::{Result, cargo, install};

pub fn translate(sources: &[Source]) -> Result<String> {
    let validator = install::khronos_tools()?.join("bin/spirv-val");
    run_translator(sources, "spv,metal,hlsl")?;
    let mut faults = 0;
    for source in sources {
        if let Some(fault) = spirv_fault(&validator, &source.file.with_extension("spv"))? {
            source.report(&fault);
            faults += 1;
        }
    }
    ensure!(faults == 0, "{faults} of {} kernels give invalid SPIR-V", sources.len());
    let count = |extension| sources.iter().filter(|source| source.file.with_extension(extension).exists()).count();
    Ok(format!("{} kernels give valid SPIR-V, {} MSL and {} HLSL", count("spv"), count("metal"), count("hlsl")))
}

/// Writes each source's translations beside it. `extensions` name the languages, with commas between them.
pub fn run_translator(sources: &[Source], extensions: &str) -> Result {
    let translator = cargo::executable("translate", &["--package", "translate"])?;
    let faults =
        Shell::new()?.cmd(translator).arg(extensions).args(sources.iter().map(|source| &source.file)).read()?;
    for (file, fault) in faults.lines().filter_map(|line| line.split_once('\t')) {
        sources.iter().filter(|source| source.file == Path::new(file)).for_each(|source| source.report(fault));
    }
    ensure!(faults.is_empty(), "{} of {} kernels do not translate", faults.lines().count(), sources.len());
    Ok(())
}

fn spirv_fault(validator: &Path, file: &Path) -> Result<Option<String>> {
    let sh = Shell::new()?;
    let output = cmd!(sh, "{validator} --target-env vulkan1.1 {file}").ignore_status().output()?;
    let message = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    Ok((!output.status.success()).then(|| format!("spirv-val: {}", message.trim())))
}
