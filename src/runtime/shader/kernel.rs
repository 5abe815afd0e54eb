//! Composing a kernel's WGSL from the templates under shaders/.
//!
//! Templates are MiniJinja with `#` for statements (`#if`, `#for`, `#import`) and `{{ }}` for values.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::fmt;
use std::sync::{Arc, LazyLock};

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};

use crate::{Error, Result};

/// Every file under shaders/, by its path there.
pub const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(templates);

fn templates() -> Environment<'static> {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().line_statement_prefix("#").keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the delimiters are distinct"));
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    templates.set_loader(|name| Ok(SOURCES.iter().find(|source| source.0 == name).map(|source| source.1.to_owned())));
    templates
}

/// A value that a template is specialised by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Number(usize),
    Flag(bool),
    Word(&'static str),
    Tensor(Storage),
}

/// How a kernel reaches one tensor, for the macros in common/tensor.wgsl.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub binding: u32,
    pub is_output: bool,
    /// The file under dtypes/ that decodes and encodes it.
    pub dtype: &'static str,
    /// The WGSL type of a decoded value.
    pub scalar: &'static str,
    /// The bits in an element, or 0 for a block format.
    pub bits: u32,
    /// Whether every access is of four neighbours that start at a multiple of four.
    pub aligned: bool,
}

impl From<usize> for Constant {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Constant {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<&'static str> for Constant {
    fn from(word: &'static str) -> Self {
        Self::Word(word)
    }
}

/// A template and its constants, which together name one pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    name: &'static str,
    constants: Vec<(&'static str, Constant)>,
    /// The name and WGSL of a caller's kernel, which is no template.
    custom: Option<Arc<(String, String)>>,
}

impl Kernel {
    /// The kernel in `shaders/{name}.wgsl`.
    pub fn new(name: &'static str) -> Self {
        Self { name, constants: Vec::with_capacity(12), custom: None }
    }

    pub(crate) fn custom(name: &str, source: &str) -> Self {
        Self { name: "custom", constants: Vec::new(), custom: Some(Arc::new((name.to_owned(), source.to_owned()))) }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Constant>) -> Self {
        self.constants.push((name, value.into()));
        self
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name with the words and dtypes among the constants, which is enough to tell a profile's rows apart.
    pub fn label(&self) -> String {
        let mut words = vec![self.custom.as_ref().map_or(self.name, |custom| &custom.0)];
        for (_, constant) in &self.constants {
            if let Constant::Word(word) | Constant::Tensor(Storage { dtype: word, .. }) = constant
                && !words.contains(word)
            {
                words.push(word);
            }
        }
        words.join(" ")
    }

    pub fn uses_matrix_units(&self) -> bool {
        self.source().is_ok_and(|source| source.contains("coopMultiplyAdd("))
    }

    /// The finished WGSL.
    pub fn source(&self) -> Result<String> {
        self.custom.as_ref().map_or_else(|| self.render(&TEMPLATES), |custom| Ok(custom.1.clone()))
    }

    /// The files under shaders/ that composing `kernels` reads.
    pub fn files_behind<'a>(kernels: impl IntoIterator<Item = &'a Self>) -> Result<Vec<String>> {
        let templates = templates();
        kernels.into_iter().try_for_each(|kernel| kernel.render(&templates).map(drop))?;
        Ok(templates.templates().map(|(name, _)| name.to_owned()).collect())
    }

    fn render(&self, templates: &Environment<'_>) -> Result<String> {
        let (mut values, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for &(name, constant) in &self.constants {
            let value = match constant {
                Constant::Number(number) => Value::from(number),
                Constant::Flag(flag) => Value::from(flag),
                Constant::Word(word) => Value::from(word),
                Constant::Tensor(Storage { binding, is_output, dtype, scalar, bits, aligned }) => {
                    let tensor = context! { name, binding, dtype, scalar, bits, aligned };
                    if is_output { &mut outputs } else { &mut inputs }.push(tensor.clone());
                    tensor
                }
            };
            values.push((name, value));
        }
        values.extend([("inputs", Value::from(inputs)), ("outputs", Value::from(outputs))]);
        (templates.get_template(&format!("{}.wgsl", self.name)))
            .and_then(|template| template.render(Value::from_pairs(values)))
            .map_err(|error| Error::Shader { kernel: self.to_string(), message: format!("{error:#}") })
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.constants.iter().try_for_each(|(name, constant)| match constant {
            Constant::Number(number) => write!(f, " {name}={number}"),
            Constant::Flag(true) => write!(f, " {name}"),
            Constant::Flag(false) => Ok(()),
            Constant::Word(word) => write!(f, " {name}={word}"),
            Constant::Tensor(Storage { dtype, aligned: true, .. }) => write!(f, " {name}=4x{dtype}"),
            Constant::Tensor(Storage { dtype, .. }) => write!(f, " {name}={dtype}"),
        })
    }
}
