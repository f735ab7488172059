//! The entry point: its parameters and modes, and the module around it.

use super::dialect::{Dialect, FloatControls};
use super::emitter::Emitter;
use super::module::{Id, Section, Shape, string};
use crate::{Kernel, Parameter, Type, Width};
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl,
    FunctionParameterAttribute, MAGIC_NUMBER, MemoryModel, Op, StorageClass,
};

/// A module whose one entry point is the kernel.
///
/// # Panics
/// If the kernel breaks a rule of the intermediate form, or has an operation that its documentation
/// keeps from this dialect.
pub fn emit(kernel: &Kernel, dialect: Dialect) -> Vec<u32> {
    let mut emitter = Emitter::new(kernel, dialect);
    let parameter_types = match dialect {
        Dialect::Vulkan(_) | Dialect::Lavapipe(_) => {
            emitter.module.require(Capability::Shader);
            emitter.module.require(Capability::PhysicalStorageBufferAddresses);
            emitter.read_push_constants();
            Vec::new()
        }
        Dialect::OpenCl => {
            emitter.module.require(Capability::Kernel);
            emitter.module.require(Capability::Addresses);
            Vec::from_iter(kernel.parameters.iter().map(|it| emitter.declare_parameter(*it)))
        }
    };
    emitter.body();
    emitter.finish(&parameter_types)
}

impl Emitter<'_> {
    fn read_push_constants(&mut self) {
        if self.kernel.parameters.is_empty() {
            return;
        }
        let types = self.kernel.parameters.iter().map(|parameter| match parameter {
            Parameter::Scalar(of) => *of,
            Parameter::Buffer { .. } => Type::I64,
        });
        let members = Vec::from_iter(types.clone().map(|of| self.module.scalar(of)));
        let block = self.module.new_type(Op::TypeStruct, &members);
        self.module.decorate(block, Decoration::Block, &[]);
        let variable = self.global(StorageClass::PushConstant, block);
        let mut end = 0_u32;
        for ((position, of), member) in (0..).zip(types).zip(members) {
            let offset = end.next_multiple_of(of.size());
            end = offset + of.size();
            self.module.decorate_member(block, position, Decoration::Offset, &[offset]);
            let to_member = self.module.pointer(StorageClass::PushConstant, member);
            let position = self.module.word(position);
            let pointer = self.result(Op::AccessChain, to_member, &[variable, position]);
            let value = self.result(Op::Load, member, &[pointer]);
            self.parameters.push(value);
        }
    }

    /// Gives the parameter's type. A buffer is a pointer to bytes.
    fn declare_parameter(&mut self, parameter: Parameter) -> Id {
        let id = self.module.id();
        self.parameters.push(id);
        let is_written = match parameter {
            Parameter::Scalar(of) => return self.module.scalar(of),
            Parameter::Buffer { is_written, .. } => is_written,
        };
        // A written buffer has no alias either. But a compiler that knew it could forget the other
        // threads, and move accesses across barriers.
        if !is_written {
            use FunctionParameterAttribute::{NoAlias, NoWrite};
            for attribute in [NoWrite, NoAlias] {
                self.module.decorate(id, Decoration::FuncParamAttr, &[attribute as u32]);
            }
        }
        let byte = self.stored_type(Type::I32, Width::Byte);
        self.module.pointer(StorageClass::CrossWorkgroup, byte)
    }

    fn execution_modes(&mut self, function: Id) -> Section {
        use {Capability as C, ExecutionMode as M};
        let mut section = Section::default();
        let mut add = |mode: M, operands: &[u32]| {
            section.push_parts(Op::ExecutionMode, &[function, mode as u32], operands);
        };
        add(M::LocalSize, &[self.kernel.threads, 1, 1]);
        let (Dialect::Vulkan(FloatControls { f32, f64 })
        | Dialect::Lavapipe(FloatControls { f32, f64 })) = self.dialect
        else {
            add(M::ContractionOff, &[]);
            return section;
        };
        for (of, modes) in [(Type::F32, f32), (Type::F64, f64)] {
            let all = [
                (
                    modes.keeps_special_values,
                    M::SignedZeroInfNanPreserve,
                    C::SignedZeroInfNanPreserve,
                ),
                (modes.keeps_subnormals, M::DenormPreserve, C::DenormPreserve),
                (modes.rounds_to_even, M::RoundingModeRTE, C::RoundingModeRTE),
            ];
            for (is_wanted, mode, capability) in all {
                if is_wanted && self.module.uses(of) {
                    self.module.require(capability);
                    add(mode, &[8 * of.size()]);
                }
            }
        }
        section
    }

    fn finish(mut self, parameter_types: &[Id]) -> Vec<u32> {
        let void = self.module.shape(Shape::Void);
        let signature =
            self.module.new_type(Op::TypeFunction, &[&[void], parameter_types].concat());
        let (function, first_block) = (self.module.id(), self.module.id());
        let modes = self.execution_modes(function);
        let (version, library, addressing, memory, model) = match self.dialect {
            Dialect::Vulkan(_) | Dialect::Lavapipe(_) => (
                0x1_0500,
                "GLSL.std.450",
                AddressingModel::PhysicalStorageBuffer64,
                // Vulkan's own memory model is optional in 1.2.
                MemoryModel::GLSL450,
                ExecutionModel::GLCompute,
            ),
            Dialect::OpenCl => (
                0x1_0000,
                "OpenCL.std",
                AddressingModel::Physical64,
                MemoryModel::OpenCL,
                ExecutionModel::Kernel,
            ),
        };

        let mut all = Section(vec![MAGIC_NUMBER, version, 0, self.module.last_id + 1, 0]);
        for capability in &self.module.capabilities {
            all.push(Op::Capability, &[*capability as u32]);
        }
        all.push_parts(Op::ExtInstImport, &[self.library], &string(library));
        all.push(Op::MemoryModel, &[addressing as u32, memory as u32]);
        let named = [string(&self.kernel.name), self.interface].concat();
        all.push_parts(Op::EntryPoint, &[model as u32, function], &named);
        for section in [modes, self.module.decorations, self.module.declarations] {
            all.0.extend(section.0);
        }
        all.push(Op::Function, &[void, function, FunctionControl::NONE.bits(), signature]);
        for (of, id) in parameter_types.iter().zip(self.parameters) {
            all.push(Op::FunctionParameter, &[*of, id]);
        }
        all.push(Op::Label, &[first_block]);
        for section in [self.locals, self.prologue, self.code] {
            all.0.extend(section.0);
        }
        all.push(Op::FunctionEnd, &[]);
        all.0
    }
}
