//! A model's files, from a folder or from Hugging Face, and its weights on their way to the GPU.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use ridgepoint::{DType, Gpu, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::config::Config;
use crate::{Result, hub};

pub enum Checkpoint {
    Folder(PathBuf),
    Hub(String),
}

impl Checkpoint {
    pub fn open(model: &str) -> Result<Self> {
        if Path::new(model).is_dir() {
            return Ok(Self::Folder(model.into()));
        }
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphanumeric())
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        if !model.splitn(2, '/').all(is_word) || Path::new(model).exists() {
            return Err(format!("\"{model}\" is neither a folder nor a Hugging Face name such as owner/model").into());
        }
        Ok(Self::Hub(model.to_owned()))
    }

    /// The path of one file, which is downloaded into Hugging Face's cache unless it is there.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) if folder.join(name).is_file() => Ok(folder.join(name)),
            Self::Folder(folder) => Err(format!("{} has no {name}", folder.display()).into()),
            Self::Hub(model) => {
                Ok(hub::fetch(model, name).map_err(|error| format!("could not download {name} of {model}: {error}"))?)
            }
        }
    }

    pub fn config(&self) -> Result<Config> {
        read(&self.file("config.json")?, |bytes| Config::parse(&encoding_rs::UTF_8.decode(bytes).0))
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let mut tokenizer = read(&self.file("tokenizer.json")?, |bytes| Tokenizer::from_bytes(bytes))?;
        // A file may ask for these, and they would change the prompt.
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(tokenizer)
    }

    /// Uploads every weight, and converts the matrices to `dtype` if there is one.
    pub fn weights(&self, gpu: &Gpu, dtype: Option<DType>) -> Result<Weights> {
        let mut tensors = HashMap::new();
        for path in self.weight_files()? {
            read(&path, |bytes| {
                for (name, stored) in SafeTensors::deserialize(bytes)?.iter() {
                    let tensor = upload(gpu, &stored, dtype).map_err(|error| format!("{name}: {error}"))?;
                    tensors.insert(name.to_owned(), tensor);
                }
                Ok(())
            })?;
        }
        Ok(Weights(tensors))
    }

    /// A small model has one file. A large one has an index that names several.
    fn weight_files(&self) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: HashMap<String, String>,
        }
        let index = match self.file("model.safetensors") {
            Ok(path) => return Ok(vec![path]),
            Err(error) => self.file("model.safetensors.index.json").map_err(|_| error)?,
        };
        let index: Index = read(&index, |bytes| Ok(serde_json::from_slice(bytes)?))?;
        let names: BTreeSet<_> = index.weight_map.into_values().collect();
        if let Some(name) = names.iter().find(|&name| Path::new(name).file_name() != Some(name.as_ref())) {
            return Err(format!("the index of weights names \"{name}\", which is not a file beside it").into());
        }
        names.iter().map(|name| self.file(name)).collect()
    }
}

/// Parses a file, and names it in any error.
fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let parsed = fs::read(path).map_err(Into::into).and_then(|bytes| parse(&bytes));
    Ok(parsed.map_err(|error| format!("{}: {error}", path.display()))?)
}

fn upload(gpu: &Gpu, stored: &TensorView<'_>, matrix_dtype: Option<DType>) -> Result<Tensor> {
    let dtype = match stored.dtype() {
        Dtype::F32 => DType::F32,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        other => return Err(format!("it is stored as {other}, and this example reads F32, F16 and BF16").into()),
    };
    let tensor = Tensor::from_bytes(gpu, stored.shape(), dtype, stored.data())?;
    // Quantising is a cast, which runs on the GPU. The norms' weights are too few to be worth it.
    Ok(tensor.cast(if tensor.rank() == 2 { matrix_dtype.unwrap_or(dtype) } else { DType::F32 })?)
}

/// The tensors of a checkpoint, by name.
pub struct Weights(HashMap<String, Tensor>);

impl Weights {
    /// Hands over the weight of `module`, which must have `shape`.
    pub fn take(&mut self, module: &str, shape: &[usize]) -> Result<Tensor> {
        let name = format!("{module}.weight");
        let tensor = self.0.remove(&name).ok_or_else(|| format!("the model's files have no {name}"))?;
        if tensor.shape() != shape {
            return Err(format!("{name} has shape {:?}, but config.json implies {shape:?}", tensor.shape()).into());
        }
        Ok(tensor)
    }
}
