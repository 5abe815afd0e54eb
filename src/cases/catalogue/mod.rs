//! Every case, by operation. An operation joins `check`, `bench` and `tune` by being listed here.

pub mod attention;
pub mod cache;
pub mod copy;
pub mod cumsum;
pub mod elementwise;
pub mod experts;
pub mod expr;
pub mod indexing;
pub mod matmul;
pub mod normalize;
pub mod random;
pub mod rearrange;
pub mod reduce;
pub mod rope;
mod runtime;
pub mod sample;
pub mod sort;
pub mod topk;
pub mod windows;

use super::Case;
use crate::{DType, Error, Result};

/// What one module of the catalogue offers.
struct Section {
    checks: fn() -> Vec<Case>,
    recipes: &'static [Recipe],
}

const SECTIONS: &[Section] = &[
    Section { checks: attention::checks, recipes: attention::RECIPES },
    Section { checks: matmul::checks, recipes: matmul::RECIPES },
    Section { checks: experts::checks, recipes: experts::RECIPES },
    Section { checks: cache::checks, recipes: &[] },
    Section { checks: runtime::checks, recipes: &[] },
    Section { checks: copy::checks, recipes: copy::RECIPES },
    Section { checks: elementwise::checks, recipes: elementwise::RECIPES },
    Section { checks: expr::checks, recipes: expr::RECIPES },
    Section { checks: windows::checks, recipes: windows::RECIPES },
    Section { checks: reduce::checks, recipes: reduce::RECIPES },
    Section { checks: normalize::checks, recipes: normalize::RECIPES },
    Section { checks: cumsum::checks, recipes: cumsum::RECIPES },
    Section { checks: topk::checks, recipes: topk::RECIPES },
    Section { checks: sample::checks, recipes: sample::RECIPES },
    Section { checks: rearrange::checks, recipes: rearrange::RECIPES },
    Section { checks: indexing::checks, recipes: indexing::RECIPES },
    Section { checks: sort::checks, recipes: sort::RECIPES },
    Section { checks: random::checks, recipes: random::RECIPES },
    Section { checks: rope::checks, recipes: rope::RECIPES },
];

/// Builds a case of any size and dtype, which is named as `operation:sizes[:dtype]`.
pub struct Recipe {
    pub operation: &'static str,
    /// What each size means.
    pub sizes: &'static [&'static str],
    /// The cases that `bench` and `tune` take when none is named, without the operation: `"4096x4096:f16"`.
    pub usual: &'static [&'static str],
    /// Is given as many sizes as there are names for.
    pub build: fn(&[usize], DType) -> Case,
}

impl Recipe {
    /// The name that [`parse`] takes for this case.
    pub fn name(&self, sizes: &[usize], dtype: DType) -> String {
        let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
        let suffix = if dtype == DType::F32 { String::new() } else { format!(":{dtype}") };
        format!("{}:{sizes}{suffix}", self.operation)
    }
}

/// The cases that `check` runs: small, with odd sizes and views, and the inputs that have broken other libraries.
pub fn checks() -> Vec<Case> {
    SECTIONS.iter().flat_map(|section| (section.checks)()).collect()
}

pub fn recipes() -> impl Iterator<Item = &'static Recipe> {
    SECTIONS.iter().flat_map(|section| section.recipes)
}

/// The names of the cases that are timed when none is asked for.
pub fn usual() -> impl Iterator<Item = String> {
    recipes().flat_map(|recipe| recipe.usual.iter().map(|rest| format!("{}:{rest}", recipe.operation)))
}

/// The case that `name` stands for, such as `matmul:1024x1024x1024` or `linear:1x4096x4096:q4_0`.
pub fn parse(name: &str) -> Result<Case> {
    let refuse = |takes: String| Error::invalid("case", format!("\"{name}\""), takes);
    let typed = name.trim().to_lowercase();
    let mut parts = typed.splitn(3, ':');
    let operation = parts.next().unwrap_or_default();
    let recipe = recipes().find(|recipe| recipe.operation == operation).ok_or_else(|| {
        let operations: Vec<_> = recipes().map(|recipe| recipe.operation).collect();
        refuse(format!("operation:sizes[:dtype], where the operation is one of {}", operations.join(", ")))
    })?;
    let sizes = parts.next().unwrap_or_default().split(['x', '×', '*']).map(|size| size.trim().parse().ok());
    let sizes = (sizes.collect::<Option<Vec<usize>>>())
        .filter(|sizes| sizes.len() == recipe.sizes.len() && !sizes.contains(&0))
        .ok_or_else(|| refuse(format!("{operation}:{}[:dtype], with sizes above 0", recipe.sizes.join("x"))))?;
    let dtype = parts.next().map_or(Ok(DType::F32), str::parse)?;
    Ok((recipe.build)(&sizes, dtype).named(recipe.name(&sizes, dtype)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_type_them() {
        assert_eq!(parse(" ADD:4X8:FP32").unwrap().name, "add:4x8");
        assert_eq!(parse("add:4×8:half").unwrap().name, "add:4x8:f16");
        for name in usual() {
            assert_eq!(parse(&name).unwrap().name, name);
        }
    }

    #[test]
    fn a_wrong_name_says_what_is_taken() {
        let wrong = [("sub", "one of "), ("add", "add:ROWSxCOLUMNS"), ("add:4x0", "above 0"), ("add:4x4:f17", "bf16")];
        for (name, advice) in wrong {
            let message = parse(name).map(drop).unwrap_err().to_string();
            assert!(message.contains(advice), "{message}");
        }
    }
}
