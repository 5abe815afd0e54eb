//! What a caller's WGSL declares its tensors as, so that one of another dtype is refused and not misread.

use naga::{Handle, Module, Scalar, Type, TypeInner};

use crate::DType;

/// The scalars that one binding is made of. An atomic is left as `u32`, since programs keep floats' bits in those.
#[derive(Clone, Debug, Default)]
pub struct Declared(Vec<Scalar>);

impl Declared {
    /// Those of the first `tensors` bindings after the parameters. What naga cannot read, though a browser can, takes any.
    pub fn all(source: &str, tensors: usize) -> Vec<Self> {
        let mut all = vec![Self::default(); tensors];
        let module = naga::front::wgsl::parse_str(source).unwrap_or_default();
        for (_, global) in module.global_variables.iter() {
            let place = global.binding.filter(|at| at.group == 0).and_then(|at| at.binding.checked_sub(1));
            // Each entry point may have a declaration of its own for one binding.
            if let Some(declared) = place.and_then(|place| all.get_mut(place as usize)) {
                declared.add(&module, global.ty);
            }
        }
        all
    }

    fn add(&mut self, module: &Module, kind: Handle<Type>) {
        match &module.types[kind].inner {
            TypeInner::Array { base, .. } => self.add(module, *base),
            TypeInner::Struct { members, .. } => members.iter().for_each(|member| self.add(module, member.ty)),
            TypeInner::Atomic(_) => self.0.push(Scalar::U32),
            other => self.0.extend(other.scalar()),
        }
    }

    /// The declared type's name, if it would misread a tensor of `dtype`.
    pub fn misreading(&self, dtype: DType) -> Option<&'static str> {
        let misreading = |scalar: &Scalar| match *scalar {
            Scalar::F32 => (dtype != DType::F32).then_some("f32"),
            Scalar::F16 => (dtype != DType::F16 && !dtype.is_block()).then_some("f16"),
            Scalar::I32 => dtype.is_float().then_some("i32"),
            _ => None,
        };
        self.0.iter().map(misreading).collect::<Option<Vec<_>>>()?.first().copied()
    }
}
