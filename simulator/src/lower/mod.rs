//! From naga's IR to the register machine's code.
//!
//! Every call is inlined, and every vector, array and struct becomes a list of registers, so building and taking apart
//! values costs nothing at run time.

mod arithmetic;
mod builder;
mod builtins;
mod expressions;
mod floats;
mod pointers;
mod statements;
mod subgroups;
mod types;

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, Expression, Function, GlobalVariable, Handle, Module, Span, TypeInner};

use self::builder::Builder;
use self::floats::Sum;
use self::pointers::Pointer;
use self::types::Types;
use crate::code::{Code, Input, Space, Variable};
use crate::fault::{Finding, Result, Site};
use crate::lanes::Register;
use crate::{Liberties, Options, Shader};

/// What an expression gives.
#[derive(Clone)]
enum Value {
    /// Its scalars, in the order of their declaration.
    Words(Vec<Register>),
    Pointer(Pointer),
}

/// One inlined call.
struct Frame<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    arguments: Vec<Value>,
    locals: Vec<Pointer>,
    /// By expression, once it has been evaluated.
    values: Vec<Option<Value>>,
    result: Vec<Register>,
    /// The slots where lanes wait after `return`, and after the innermost `break` and `continue`.
    returned: usize,
    broken: usize,
    continued: usize,
    caller: Option<Site>,
}

struct Lowering<'a> {
    module: &'a Module,
    info: &'a naga::valid::ModuleInfo,
    types: Types<'a>,
    liberties: Liberties,
    without_barriers: bool,
    builder: Builder<'a>,
    /// `None` for one that the entry point does not use.
    globals: Vec<Option<Pointer>>,
    frame: Frame<'a>,
    /// What fast math knows of the registers in use.
    sums: HashMap<Register, Sum>,
    /// Of the statement or expression being lowered.
    span: Span,
}

/// Fills `code` with the entry point of `shader`. After a fault it still has the sites that the fault names.
pub fn lower(shader: &Shader, params: &[u32], options: &Options, code: &mut Code) -> Result {
    let Shader { module, info, .. } = shader;
    let [entry] = &module.entry_points[..] else { return Err(Finding::unusable("it needs exactly one entry point")) };
    code.workgroup_size = entry.workgroup_size;
    let mut lowering = Lowering {
        module,
        info,
        types: Types { module, width: options.width },
        liberties: options.liberties,
        without_barriers: options.without_barriers,
        builder: Builder::new(code),
        globals: Vec::new(),
        frame: Frame::new(&entry.function, info.get_entry_point(0), Vec::new(), None),
        sums: HashMap::new(),
        span: Span::UNDEFINED,
    };
    lowering.types.check_supported()?;
    for (handle, global) in module.global_variables.iter() {
        let is_used = !lowering.frame.info[handle].is_empty();
        let pointer = is_used.then(|| lowering.declare(global, params)).transpose()?;
        lowering.globals.push(pointer);
    }
    for argument in &entry.function.arguments {
        let words = lowering.builtin_argument(argument.ty, argument.binding.as_ref());
        lowering.frame.arguments.push(Value::Words(words));
    }
    lowering.function_body()
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function, info: &'a FunctionInfo, arguments: Vec<Value>, caller: Option<Site>) -> Self {
        let (locals, values, result) = (Vec::new(), vec![None; function.expressions.len()], Vec::new());
        Self { function, info, arguments, locals, values, result, returned: 0, broken: 0, continued: 0, caller }
    }
}

impl<'a> Lowering<'a> {
    fn declare(&mut self, global: &GlobalVariable, params: &[u32]) -> Result<Pointer> {
        let ty = self.types.inner(global.ty);
        let space = match (global.space, &global.binding) {
            (AddressSpace::Private, _) => {
                let initial = global.init.map(|init| self.module_constant(init)).transpose()?;
                return Ok(self.variable(ty, initial));
            }
            (AddressSpace::Uniform, _) => return self.parameters(ty, params),
            (AddressSpace::WorkGroup, _) => Space::Workgroup { bytes: ty.size(self.module.to_ctx()) as usize },
            (AddressSpace::Storage { access }, Some(resource)) => {
                Space::Storage { binding: resource.binding, is_writable: access.contains(naga::StorageAccess::STORE) }
            }
            (other, _) => return Err(self.unsupported(other)),
        };
        let (name, grain) = (global.name.clone().unwrap_or_default(), self.types.grain(ty));
        Ok(Pointer::to_memory(self.builder.declare(Variable { name, space, grain })))
    }

    fn parameters(&mut self, ty: &TypeInner, params: &[u32]) -> Result<Pointer> {
        let mut words = Vec::new();
        for (offset, leaf) in self.types.leaves(ty) {
            if leaf.component_bytes != 4 {
                return Err(Finding::unusable("its parameters have an f16"));
            }
            let places = (offset as usize / 4..).take(leaf.components.into());
            words.extend(places.map(|place| self.builder.input(Input::Word(params.get(place).copied().unwrap_or(0)))));
        }
        Ok(Pointer::to_constant(words))
    }

    fn builtin_argument(&mut self, ty: Handle<naga::Type>, binding: Option<&Binding>) -> Vec<Register> {
        match (self.types.inner(ty), binding) {
            (TypeInner::Struct { members, .. }, _) => {
                members.iter().flat_map(|member| self.builtin_argument(member.ty, member.binding.as_ref())).collect()
            }
            (ty, Some(&Binding::BuiltIn(builtin))) => {
                (0..self.types.words(ty)).map(|axis| self.builder.input(Input::Builtin(builtin, axis))).collect()
            }
            _ => unreachable!("validation allows a compute shader only built-in arguments"),
        }
    }

    /// A variable in registers, which starts as `initial` or else as zeros.
    fn variable(&mut self, ty: &TypeInner, initial: Option<Vec<Register>>) -> Pointer {
        let initial = initial.unwrap_or_else(|| self.zeros(ty));
        Pointer::to_registers(initial.into_iter().map(|word| self.builder.copy(word)).collect())
    }

    fn zeros(&mut self, ty: &TypeInner) -> Vec<Register> {
        vec![self.builder.constant(0u32); self.types.words(ty)]
    }

    fn type_of(&self, expression: Handle<Expression>) -> &'a TypeInner {
        self.frame.info[expression].ty.inner_with(&self.module.types)
    }

    fn scalar_of(&self, expression: Handle<Expression>) -> naga::Scalar {
        self.type_of(expression).scalar().expect("validation gave this operand a scalar, vector or matrix type")
    }

    fn site(&mut self) -> Site {
        self.builder.site(self.span, self.frame.caller)
    }

    fn unsupported(&mut self, what: impl std::fmt::Debug) -> Finding {
        Finding::at(self.site(), crate::FaultKind::Unusable, format!("the simulator lacks {what:?}"))
    }
}
