//! What a kernel can do wrong, and where in its source.

use std::fmt;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Two invocations use the same memory with no barrier between them, and at least one writes it.
    Race,
    /// Workgroup memory is read before the workgroup has written it.
    Unwritten,
    /// An index is past the end of its array, vector or binding.
    OutOfBounds,
    /// Only some invocations reach a barrier or a matrix operation, or they give the latter different addresses.
    Divergent,
    /// The rows of a cooperative matrix are not aligned as Vulkan requires.
    Misaligned,
    /// An invocation loops so long that some drivers would stop it.
    Endless,
    /// The kernel is not valid WGSL, does not match its bindings, or uses something that is not simulated.
    Unusable,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Race => "data race",
            Self::Unwritten => "read of unwritten workgroup memory",
            Self::OutOfBounds => "access out of bounds",
            Self::Divergent => "non-uniform control flow",
            Self::Misaligned => "misaligned matrix",
            Self::Endless => "endless loop",
            Self::Unusable => "cannot be simulated",
        })
    }
}

/// A fault, with a message that names the kernel and quotes the lines of its WGSL.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    pub(crate) message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// A statement or expression, as reached through one chain of calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site(u32);

/// Each site's place in the source, and the call that led to it.
#[derive(Default)]
pub(crate) struct Sites(Vec<(naga::Span, Option<Site>)>);

impl Sites {
    pub fn add(&mut self, span: naga::Span, caller: Option<Site>) -> Site {
        self.0.push((span, caller));
        Site(self.0.len() as u32 - 1)
    }

    /// The numbered line of `site`, and then those of its callers.
    pub fn quote(&self, site: Site, source: &str) -> String {
        let chain = std::iter::successors(Some(site), |site| self.0[site.0 as usize].1);
        let lines = chain.map(|site| {
            let number = self.0[site.0 as usize].0.location(source).line_number as usize;
            format!("line {number}: {}", source.lines().nth(number - 1).unwrap_or_default().trim())
        });
        lines.collect::<Vec<_>>().join("\n    called from ")
    }
}

/// A fault whose sites are not yet quoted.
#[derive(Debug)]
pub(crate) struct Finding {
    pub kind: FaultKind,
    pub detail: String,
    /// Where it happened, and then where the other party to it was.
    pub sites: Vec<Site>,
}

impl Finding {
    pub fn at(site: Site, kind: FaultKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), sites: vec![site] }
    }

    pub fn unusable(detail: impl Into<String>) -> Self {
        Self { kind: FaultKind::Unusable, detail: detail.into(), sites: Vec::new() }
    }

    pub fn and_at(mut self, other: Site) -> Self {
        self.sites.push(other);
        self
    }
}

pub(crate) type Result<T = ()> = std::result::Result<T, Finding>;
