//! llama.cpp's programs, and a model for them to run.

mod random_model;

use std::path::PathBuf;

pub use random_model::Shape;
use xshell::{Shell, TempDir, cmd};

use crate::{Result, install};

pub struct LlamaCpp {
    programs: PathBuf,
    folder: TempDir,
}

impl LlamaCpp {
    /// Installs it, and writes a model of this `shape`.
    pub fn with_model(sh: &Shell, shape: Shape) -> Result<Self> {
        // The builds that are named for the CPU have the Vulkan back end too.
        let programs = install::conda_forge("llama-cpp", &["llama.cpp=9222=cpu*"], "bin/llama-bench")?.join("bin");
        let llama_cpp = Self { programs, folder: sh.create_temp_dir()? };
        sh.write_file(llama_cpp.file("random"), random_model::file(shape))?;
        Ok(llama_cpp)
    }

    pub fn bench(&self) -> PathBuf {
        self.programs.join("llama-bench")
    }

    /// The model's file with all its matrices in the format `weights`.
    pub fn quantised(&self, sh: &Shell, weights: &str) -> Result<PathBuf> {
        let (programs, random, model) = (&self.programs, self.file("random"), self.file("model"));
        cmd!(sh, "{programs}/llama-quantize --pure {random} {model} {weights}").ignore_stderr().read()?;
        Ok(model)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name).with_extension("gguf")
    }
}
