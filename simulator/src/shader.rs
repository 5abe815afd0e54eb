//! A parsed kernel, and running one dispatch of it.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::fault::{Finding, Sites};
use crate::{Counts, Fault, FaultKind, Options, lower, machine};

/// A valid WGSL module with one compute entry point.
#[derive(Debug)]
pub struct Shader {
    name: String,
    pub(crate) source: String,
    pub(crate) module: naga::Module,
    pub(crate) info: ModuleInfo,
}

/// What is bound to a storage variable.
pub enum Buffer<'a> {
    /// For `var<storage, read>`.
    Read(&'a [u8]),
    /// For `var<storage, read_write>`.
    Write(&'a mut [u8]),
}

/// The arguments of one dispatch.
pub struct Launch<'a> {
    /// The workgroups along each axis.
    pub grid: [u32; 3],
    /// The uniform buffer at binding 0.
    pub params: &'a [u32],
    /// The storage buffers, from binding 1 on.
    pub buffers: Vec<Buffer<'a>>,
}

impl Shader {
    /// Parses and validates `source`. Faults will call the kernel `name`.
    pub fn new(name: &str, source: &str) -> Result<Self, Fault> {
        let invalid = |message| Fault { kind: FaultKind::Unusable, message: format!("kernel {name}: {message}") };
        let module = naga::front::wgsl::parse_str(source).map_err(|error| invalid(error.emit_to_string(source)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.map_err(|error| invalid(error.emit_to_string(source)))?;
        Ok(Self { name: name.to_owned(), source: source.to_owned(), module, info })
    }

    /// Whether anything in it could depend on the subgroup width, or on which invocations share a subgroup.
    pub fn uses_subgroups(&self) -> bool {
        let without = Capabilities::all() - Capabilities::SUBGROUP - Capabilities::SUBGROUP_BARRIER;
        let without = without - Capabilities::COOPERATIVE_MATRIX;
        Validator::new(ValidationFlags::all(), without).validate(&self.module).is_err()
    }

    /// Runs one dispatch up to its first fault. The counts are empty unless `options` ask for them.
    pub fn run(&self, launch: Launch<'_>, options: &Options) -> Result<Counts, Fault> {
        let mut code = Default::default();
        let outcome = lower::lower(self, launch.params, options, &mut code)
            .and_then(|()| machine::run(&code, launch, options, &self.source));
        outcome.map_err(|finding| self.explain(finding, &code.sites))
    }

    fn explain(&self, Finding { kind, detail, sites }: Finding, places: &Sites) -> Fault {
        let quotes = sites.iter().zip(["at", "and"]);
        let quotes = quotes.map(|(&site, word)| format!("\n  {word} {}", places.quote(site, &self.source)));
        Fault { kind, message: format!("{kind}: {detail}\n  in kernel {}{}", self.name, quotes.collect::<String>()) }
    }
}
