//! Translating to MSL, HLSL and SPIR-V, and validating the last.

use std::path::Path;

use anyhow::ensure;
use xshell::{Shell, cmd};

use super::Source;
use crate::{Result, cargo, install};

pub fn translate(sources: &[Source]) -> Result<String> {
    let translator = cargo::executable("translate", &["--package", "translate"])?;
    let validator = install::khronos_tools()?.join("bin/spirv-val");

    let report = Shell::new()?.cmd(translator).args(sources.iter().map(|source| &source.file)).read()?;
    let mut faults = 0;
    for source in sources {
        let is_this = |&(file, _): &(&str, &str)| Path::new(file) == source.file;
        let fault = match report.lines().filter_map(|line| line.split_once('\t')).find(is_this) {
            Some((_, message)) => Some(message.to_owned()),
            None => spirv_fault(&validator, &source.file.with_extension("spv"))?,
        };
        if let Some(fault) = fault {
            source.report(&fault);
            faults += 1;
        }
    }
    ensure!(faults == 0, "{faults} of {} kernels do not translate", sources.len());
    let count = |extension| sources.iter().filter(|source| source.file.with_extension(extension).exists()).count();
    Ok(format!("{} kernels give valid SPIR-V, {} MSL and {} HLSL", count("spv"), count("metal"), count("hlsl")))
}

fn spirv_fault(validator: &Path, file: &Path) -> Result<Option<String>> {
    let sh = Shell::new()?;
    let output = cmd!(sh, "{validator} --target-env vulkan1.1 {file}").ignore_status().output()?;
    let message = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    Ok((!output.status.success()).then(|| format!("spirv-val: {}", message.trim())))
}
