//! The state of a translation, and the ids of a kernel's values, variables and parameters.

use super::dialect::Dialect;
use super::module::{Id, Module, Section, Shape};
use crate::{Kernel, Parameter, Statement, Type, Value, Variable};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

pub(super) struct Emitter<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) dialect: Dialect,
    pub(super) module: Module,
    /// The dialect's set of extended instructions.
    pub(super) library: Id,
    /// The global variables that the entry point lists.
    pub(super) interface: Vec<Id>,
    /// The function's variables, which must open its first block.
    pub(super) locals: Section,
    /// What runs before the code, and so may be used anywhere in it.
    pub(super) prologue: Section,
    pub(super) code: Section,
    /// Threads see each other's plain writes to buffers, after a barrier or a fence.
    pub(super) shares_buffers: bool,
    pub(super) parameters: Vec<Id>,
    /// The variable of each value that has to be kept in one.
    pub(super) spills: FxHashMap<Value, Id>,
    /// The types of pointers to one-member blocks, by the member's type and decorations.
    pub(super) cells: FxHashMap<(Id, &'static [Decoration]), Id>,
    // In these three, zero stands for what has not been declared yet.
    pub(super) arrays: Vec<Id>,
    variables: Vec<Id>,
    values: Vec<Id>,
    built_ins: FxHashMap<BuiltIn, Id>,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(kernel: &'a Kernel, dialect: Dialect) -> Self {
        let mut shares_buffers = false;
        Statement::walk(&kernel.body, &mut |statement| {
            shares_buffers |=
                matches!(statement, Statement::Fence | Statement::Barrier { orders_buffers: true });
        });
        let mut module = Module::default();
        Self {
            kernel,
            dialect,
            library: module.id(),
            module,
            interface: Vec::new(),
            locals: Section::default(),
            prologue: Section::default(),
            code: Section(Vec::with_capacity(8 * kernel.values.len())),
            shares_buffers,
            parameters: Vec::new(),
            spills: FxHashMap::default(),
            cells: FxHashMap::default(),
            arrays: vec![0; kernel.arrays.len()],
            variables: vec![0; kernel.variables.len()],
            values: vec![0; kernel.values.len()],
            built_ins: FxHashMap::default(),
        }
    }

    /// Adds an instruction whose result has the type with the id `of`.
    pub(super) fn result(&mut self, opcode: Op, of: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.code.push_parts(opcode, &[of, id], operands);
        id
    }

    /// Adds an instruction whose result is a scalar.
    pub(super) fn op(&mut self, opcode: Op, of: Type, operands: &[u32]) -> Id {
        let of = self.module.scalar(of);
        self.result(opcode, of, operands)
    }

    pub(super) fn define(&mut self, value: Value, id: Id) {
        self.values[value.0 as usize] = id;
        if let Some(variable) = self.spills.get(&value) {
            self.code.push(Op::Store, &[*variable, id]);
        }
    }

    pub(super) fn value(&mut self, value: Value) -> Id {
        let (of, index) = (self.kernel.type_of(value), value.0 as usize);
        if let Some(&variable) = self.spills.get(&value) {
            return self.op(Op::Load, of, &[variable]);
        }
        if self.values[index] == 0 {
            let bits = self.kernel.constant(value).expect("a value is defined before its use");
            self.values[index] = match bits {
                0 if of.is_float() && self.dialect.is_vulkan() => self.opaque_zero(of),
                _ => self.module.constant(of, bits),
            };
        }
        self.values[index]
    }

    /// Writes into the prologue, so that the result may be used anywhere.
    fn in_prologue(&mut self, write: impl FnOnce(&mut Self) -> Id) -> Id {
        std::mem::swap(&mut self.code, &mut self.prologue);
        let id = write(self);
        std::mem::swap(&mut self.code, &mut self.prologue);
        id
    }

    /// The block's position along y. It is always zero, and the compiler cannot see that.
    pub(super) fn block_y(&mut self) -> Id {
        self.in_prologue(|this| this.built_in(BuiltIn::WorkgroupId, 1))
    }

    /// A zero that is no constant. Lavapipe takes `x * 0.0` for zero and `x + 0.0` for `x`, whatever
    /// the module asks.
    pub(super) fn opaque_zero(&mut self, of: Type) -> Id {
        let y = self.block_y();
        self.in_prologue(|this| this.op(Op::ConvertSToF, of, &[y]))
    }

    /// Declares a variable of the function.
    pub(super) fn local(&mut self, of: Id) -> Id {
        let (pointer, id) = (self.module.pointer(StorageClass::Function, of), self.module.id());
        self.locals.push(Op::Variable, &[pointer, id, StorageClass::Function as u32]);
        id
    }

    pub(super) fn scalar_local(&mut self, of: Type) -> Id {
        let of = self.module.scalar(of);
        self.local(of)
    }

    /// Declares a variable of the module.
    pub(super) fn global(&mut self, class: StorageClass, of: Id) -> Id {
        let (pointer, id) = (self.module.pointer(class, of), self.module.id());
        self.module.declarations.push(Op::Variable, &[pointer, id, class as u32]);
        // Before SPIR-V 1.4 an entry point lists only its inputs and outputs.
        if self.dialect.is_vulkan() || class == StorageClass::Input {
            self.interface.push(id);
        }
        id
    }

    pub(super) fn variable(&mut self, Variable(index): Variable) -> Id {
        let index = index as usize;
        if self.variables[index] == 0 {
            self.variables[index] = self.scalar_local(self.kernel.variables[index]);
        }
        self.variables[index]
    }

    /// Its component along one axis, as an `I32`.
    pub(super) fn built_in(&mut self, which: BuiltIn, axis: u32) -> Id {
        let of = if self.dialect.is_vulkan() { Type::I32 } else { Type::I64 };
        let component = self.module.scalar(of);
        let vector = self.module.shape(Shape::Vector(component));
        if !self.built_ins.contains_key(&which) {
            let variable = self.global(StorageClass::Input, vector);
            self.module.decorate(variable, Decoration::BuiltIn, &[which as u32]);
            self.built_ins.insert(which, variable);
        }
        let whole = self.result(Op::Load, vector, &[self.built_ins[&which]]);
        let part = self.op(Op::CompositeExtract, of, &[whole, axis]);
        if of == Type::I32 { part } else { self.op(Op::UConvert, Type::I32, &[part]) }
    }

    pub(super) fn is_written(&self, buffer: u32) -> bool {
        let parameter = self.kernel.parameters[buffer as usize];
        matches!(parameter, Parameter::Buffer { is_written: true, .. })
    }
}
