//! How values of each type lie in registers and in memory.

use naga::{ArraySize, Handle, Module, Scalar, Type, TypeInner, VectorSize};

use crate::code::Leaf;
use crate::fault::{Finding, Result};

#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub module: &'a Module,
    /// The subgroup width, over which a cooperative matrix is spread.
    pub width: usize,
}

/// A distance within a value, in registers and in memory.
#[derive(Clone, Copy)]
pub struct Distance {
    pub words: u32,
    pub bytes: u32,
}

impl<'a> Types<'a> {
    pub fn check_supported(self) -> Result {
        let is_supported = |scalar: Scalar| scalar.width == 4 || scalar == Scalar::F16 || scalar == Scalar::BOOL;
        let scalars = self.module.types.iter().filter_map(|(_, ty)| ty.inner.scalar());
        match scalars.filter(|scalar| !scalar.is_abstract()).find(|&scalar| !is_supported(scalar)) {
            Some(scalar) => Err(Finding::unusable(format!("the simulator lacks {scalar:?}"))),
            None => Ok(()),
        }
    }

    pub fn inner(self, ty: Handle<Type>) -> &'a TypeInner {
        &self.module.types[ty].inner
    }

    /// What `pointer` points to.
    pub fn pointee(self, pointer: &TypeInner) -> TypeInner {
        let base = pointer.pointer_base_type().expect("validation made it a pointer");
        base.inner_with(&self.module.types).clone()
    }

    /// The registers that a value of `ty` takes.
    pub fn words(self, ty: &TypeInner) -> usize {
        match *ty {
            TypeInner::Struct { ref members, .. } => members.iter().map(|field| self.words(self.inner(field.ty))).sum(),
            TypeInner::CooperativeMatrix { columns, rows, .. } => {
                (columns as usize * rows as usize).div_ceil(self.width)
            }
            _ => self.elements(ty).map_or(1, |(count, each)| count.unwrap_or(0) as usize * each.words as usize),
        }
    }

    /// The count of a vector's, matrix's or array's elements, if the type gives it, and their distance.
    pub fn elements(self, ty: &TypeInner) -> Option<(Option<u32>, Distance)> {
        Some(match *ty {
            TypeInner::Vector { size, scalar } => {
                (Some(size as u32), Distance { words: 1, bytes: scalar.width.into() })
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let bytes = (rows as u32).next_power_of_two() * u32::from(scalar.width);
                (Some(columns as u32), Distance { words: rows as u32, bytes })
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size { Some(count.get()) } else { None };
                (count, Distance { words: self.words(self.inner(base)) as u32, bytes: stride })
            }
            _ => return None,
        })
    }

    /// Where member or element number `index` of `ty` starts.
    pub fn start(self, ty: &TypeInner, index: u32) -> Distance {
        if let TypeInner::Struct { members, .. } = ty {
            let words = members[..index as usize].iter().map(|field| self.words(self.inner(field.ty)) as u32).sum();
            return Distance { words, bytes: members[index as usize].offset };
        }
        let (_, each) = self.elements(ty).expect("validation lets only composites be indexed");
        Distance { words: index.saturating_mul(each.words), bytes: index.saturating_mul(each.bytes) }
    }

    /// The scalars and vectors in `ty`, each with its byte offset.
    pub fn leaves(self, ty: &TypeInner) -> Vec<(u32, Leaf)> {
        let leaf =
            |components, scalar: Scalar, is_atomic| Leaf { components, component_bytes: scalar.width, is_atomic };
        let column = |rows: VectorSize, scalar| TypeInner::Vector { size: rows, scalar };
        let parts: Vec<TypeInner> = match *ty {
            TypeInner::Scalar(scalar) => return vec![(0, leaf(1, scalar, false))],
            TypeInner::Atomic(scalar) => return vec![(0, leaf(1, scalar, true))],
            TypeInner::Vector { size, scalar } => return vec![(0, leaf(size as u8, scalar, false))],
            TypeInner::Matrix { columns, rows, scalar } => vec![column(rows, scalar); columns as usize],
            TypeInner::Array { base, size: ArraySize::Constant(count), .. } => {
                vec![self.inner(base).clone(); count.get() as usize]
            }
            TypeInner::Struct { ref members, .. } => members.iter().map(|field| self.inner(field.ty).clone()).collect(),
            _ => unreachable!("validation lets only types of a fixed size be loaded and stored"),
        };
        let shifted = |(part, index): (&TypeInner, u32)| {
            let start = self.start(ty, index).bytes;
            self.leaves(part).into_iter().map(move |(offset, leaf)| (start + offset, leaf))
        };
        parts.iter().zip(0..).flat_map(shifted).collect()
    }

    /// The bytes of the smallest scalar or vector in `ty`, rounded up to its alignment.
    pub fn grain(self, ty: &TypeInner) -> usize {
        match ty {
            TypeInner::Array { base, .. } => self.grain(self.inner(*base)),
            TypeInner::Struct { members, .. } => {
                members.iter().map(|field| self.grain(self.inner(field.ty))).min().expect("a struct has members")
            }
            _ => self.leaves(ty)[0].1.bytes().next_power_of_two(),
        }
    }
}
