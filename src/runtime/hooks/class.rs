//! The key under which a tuned variant is kept.

#![allow(missing_docs, reason = "reachable only through `internal`")]

use std::borrow::Cow;
use std::fmt;

use smallvec::SmallVec;

use crate::DType;

/// A class of calls that share a best variant. It is written as the case that stands for it: `linear:1x4096x4096:f16`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    operation: Cow<'static, str>,
    sizes: SmallVec<[usize; 4]>,
    dtypes: SmallVec<[DType; 4]>,
}

impl Class {
    /// The class of `sizes`, which are rounded up to powers of two. `dtypes` are those that decide the best variant.
    pub fn new(operation: &'static str, sizes: &[usize], dtypes: &[DType]) -> Self {
        let rounded = |size: &usize| size.checked_next_power_of_two().unwrap_or(*size);
        Self { operation: operation.into(), sizes: sizes.iter().map(rounded).collect(), dtypes: dtypes.into() }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> = self.sizes.iter().map(usize::to_string).collect();
        let dtypes: Vec<_> = self.dtypes.iter().map(|dtype| dtype.name()).collect();
        write!(f, "{}:{}:{}", self.operation, sizes.join("x"), dtypes.join(","))
    }
}
