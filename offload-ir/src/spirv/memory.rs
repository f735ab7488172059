//! Loads, stores, atomics and barriers.

use super::emitter::Emitter;
use super::module::{Id, Shape};
use crate::{
    Access, Address, ArrayId, Atomic, Binary, Conversion, Expr, Place, Space, Type, Value, Width,
};
use spirv::{Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};

fn width(place: Place) -> Width {
    match place {
        Place::Element { .. } => Width::Whole,
        Place::Buffer(address) => address.width,
    }
}

/// The memory operands of a load or store that is not atomic.
fn alignment(place: Place, of: Type, access: Access) -> [u32; 2] {
    let mut flags = MemoryAccess::ALIGNED;
    flags.set(MemoryAccess::VOLATILE, access == Access::Volatile);
    let bytes = match width(place) {
        Width::Byte => 1,
        Width::Half => 2,
        Width::Whole => of.size(),
    };
    [flags.bits(), bytes]
}

impl Emitter<'_> {
    /// The type of what lies in memory.
    pub(super) fn stored_type(&mut self, of: Type, width: Width) -> Id {
        let (bits, for_vulkan, for_opencl) = match width {
            Width::Byte => (8, Capability::StorageBuffer8BitAccess, Capability::Int8),
            Width::Half => (16, Capability::StorageBuffer16BitAccess, Capability::Int16),
            Width::Whole => return self.module.scalar(of),
        };
        self.module.require(if self.dialect.is_vulkan() { for_vulkan } else { for_opencl });
        self.module.shape(Shape::Narrow(bits))
    }

    fn pointer(&mut self, place: Place, stored: Id, access: Access) -> Id {
        match place {
            Place::Element { array, index, offset } => self.element(array, index, offset),
            Place::Buffer(address) if self.dialect.is_vulkan() => {
                self.device_address(address, stored, access)
            }
            Place::Buffer(address) => {
                let (base, bytes) = (self.parameters[address.buffer as usize], self.bytes(address));
                let byte = self.stored_type(Type::I32, Width::Byte);
                let [to_byte, to_stored] =
                    [byte, stored].map(|to| self.module.pointer(StorageClass::CrossWorkgroup, to));
                let pointer = self.result(Op::PtrAccessChain, to_byte, &[base, bytes]);
                if stored == byte {
                    pointer
                } else {
                    self.result(Op::Bitcast, to_stored, &[pointer])
                }
            }
        }
    }

    fn element(&mut self, ArrayId(array): ArrayId, index: Value, offset: i32) -> Id {
        let (position, array) = (array as usize, self.kernel.arrays[array as usize]);
        let element = self.module.scalar(array.element);
        let class = match array.space {
            Space::Thread => StorageClass::Function,
            Space::Block => StorageClass::Workgroup,
        };
        if self.arrays[position] == 0 {
            let len = self.module.word(array.len);
            let whole = self.module.new_type(Op::TypeArray, &[element, len]);
            self.arrays[position] = match array.space {
                Space::Thread => self.local(whole),
                Space::Block => self.global(class, whole),
            };
        }
        let index = self.scaled(index, 1, offset);
        let pointer = self.module.pointer(class, element);
        self.result(Op::InBoundsAccessChain, pointer, &[self.arrays[position], index])
    }

    /// `index * scale + offset`, in the type of the index.
    fn scaled(&mut self, index: Value, scale: u32, offset: i32) -> Id {
        let of = self.kernel.type_of(index);
        let (scale, offset) = (u64::from(scale), i64::from(offset) as u64);
        let mask = u64::MAX >> (64 - 8 * of.size());
        if let Some(index) = self.kernel.constant(index) {
            return self.module.constant(of, index.wrapping_mul(scale).wrapping_add(offset) & mask);
        }
        let mut id = self.value(index);
        if scale != 1 {
            let scale = self.module.constant(of, scale);
            id = self.op(Op::IMul, of, &[id, scale]);
        }
        if offset != 0 {
            let offset = self.module.constant(of, offset & mask);
            id = self.op(Op::IAdd, of, &[id, offset]);
        }
        id
    }

    /// How far into its buffer an address is.
    fn bytes(&mut self, address: Address) -> Id {
        self.scaled(address.index, address.scale, address.offset)
    }

    /// The terms of an index that adds a 32-bit number to a wider one. The wide term is usually the
    /// block's, so with it in the base, a driver has less to do for each thread and each iteration.
    fn terms(&self, index: Value) -> Option<[Value; 2]> {
        let Expr::Binary(Binary::Add, a, b) = self.kernel.expr(index) else { return None };
        let is_narrow =
            |term| matches!(self.kernel.expr(term), Expr::Convert(Conversion::ZeroExtend, _));
        // The terms of a value that is kept in a variable may be out of reach.
        if self.spills.contains_key(&index) {
            return None;
        }
        [[a, b], [b, a]].into_iter().find(|[_, second]| is_narrow(*second))
    }

    /// Vulkan's access chains multiply in 32 bits, so the address is computed as a number. It is then
    /// taken for a block of one member, since only a member can be decorated.
    fn device_address(&mut self, mut address: Address, stored: Id, access: Access) -> Id {
        const CLASS: StorageClass = StorageClass::PhysicalStorageBuffer;
        let decorations: &[Decoration] = match access {
            Access::Volatile => &[Decoration::Volatile, Decoration::Coherent],
            _ if !self.is_written(address.buffer) => &[Decoration::NonWritable],
            // Barriers and fences do not order an access that is not coherent.
            _ if self.shares_buffers => &[Decoration::Coherent],
            Access::Atomic => &[Decoration::Coherent],
            Access::Plain => &[],
        };
        let module = &mut self.module;
        let to_cell = *self.cells.entry((stored, decorations)).or_insert_with(|| {
            let cell = module.new_type(Op::TypeStruct, &[stored]);
            module.decorate(cell, Decoration::Block, &[]);
            module.decorate_member(cell, 0, Decoration::Offset, &[0]);
            for decoration in decorations {
                module.decorate_member(cell, 0, *decoration, &[]);
            }
            module.pointer(CLASS, cell)
        });
        let mut base = self.parameters[address.buffer as usize];
        if let Some([wide, narrow]) = self.terms(address.index) {
            let bytes = self.scaled(wide, address.scale, 0);
            (base, address.index) = (self.op(Op::IAdd, Type::I64, &[base, bytes]), narrow);
        }
        let bytes = self.bytes(address);
        let number = self.op(Op::IAdd, Type::I64, &[base, bytes]);
        let cell = self.result(Op::ConvertUToPtr, to_cell, &[number]);
        let (to_stored, member) = (self.module.pointer(CLASS, stored), self.module.word(0));
        self.result(Op::AccessChain, to_stored, &[cell, member])
    }

    /// The threads that can reach a place, unless it is one thread's own.
    fn scope(&self, place: Place) -> Option<Scope> {
        match place {
            Place::Buffer(_) => Some(Scope::Device),
            Place::Element { array, .. } => {
                let space = self.kernel.arrays[array.0 as usize].space;
                (space == Space::Block).then_some(Scope::Workgroup)
            }
        }
    }

    /// The pointer, scope and semantics that every atomic instruction starts with.
    fn atomic_operands(&mut self, place: Place, of: Type) -> [Id; 3] {
        if of == Type::I64 {
            self.module.require(Capability::Int64Atomics);
        }
        let scope = self.scope(place).expect("a thread's own array has no atomics");
        let stored = self.module.scalar(of);
        let pointer = self.pointer(place, stored, Access::Atomic);
        [pointer, self.module.word(scope as u32), self.module.word(MemorySemantics::RELAXED.bits())]
    }

    pub(super) fn load(&mut self, place: Place, of: Type, access: Access) -> Id {
        if access == Access::Atomic && self.scope(place).is_some() {
            let operands = self.atomic_operands(place, of);
            return self.op(Op::AtomicLoad, of, &operands);
        }
        let stored = self.stored_type(of, width(place));
        let (pointer, [flags, bytes]) =
            (self.pointer(place, stored, access), alignment(place, of, access));
        let loaded = self.result(Op::Load, stored, &[pointer, flags, bytes]);
        if width(place) == Width::Whole { loaded } else { self.op(Op::UConvert, of, &[loaded]) }
    }

    pub(super) fn store(&mut self, place: Place, value: Value, access: Access) {
        let (of, mut value) = (self.kernel.type_of(value), self.value(value));
        if access == Access::Atomic && self.scope(place).is_some() {
            let operands = self.atomic_operands(place, of);
            return self.code.push_parts(Op::AtomicStore, &operands, &[value]);
        }
        let stored = self.stored_type(of, width(place));
        if width(place) != Width::Whole {
            value = self.result(Op::UConvert, stored, &[value]);
        }
        let pointer = self.pointer(place, stored, access);
        self.code.push_parts(Op::Store, &[pointer, value], &alignment(place, of, access));
    }

    pub(super) fn atomic(&mut self, operation: Atomic, place: Place, operand: Value) -> Id {
        let opcode = match operation {
            Atomic::Exchange => Op::AtomicExchange,
            Atomic::Add => Op::AtomicIAdd,
            Atomic::Min => Op::AtomicUMin,
            Atomic::MinSigned => Op::AtomicSMin,
            Atomic::Max => Op::AtomicUMax,
            Atomic::MaxSigned => Op::AtomicSMax,
            Atomic::And => Op::AtomicAnd,
            Atomic::Or => Op::AtomicOr,
            Atomic::Xor => Op::AtomicXor,
            Atomic::AddFloat => unreachable!("only kernels for PTX add floats atomically"),
        };
        let (of, operand) = (self.kernel.type_of(operand), self.value(operand));
        let [pointer, scope, relaxed] = self.atomic_operands(place, of);
        self.op(opcode, of, &[pointer, scope, relaxed, operand])
    }

    pub(super) fn compare_exchange(&mut self, place: Place, expected: Value, new: Value) -> Id {
        let (of, expected, new) = (self.kernel.type_of(new), self.value(expected), self.value(new));
        let [pointer, scope, relaxed] = self.atomic_operands(place, of);
        self.op(Op::AtomicCompareExchange, of, &[pointer, scope, relaxed, relaxed, new, expected])
    }

    fn buffer_memory(&self) -> MemorySemantics {
        match self.dialect.is_vulkan() {
            true => MemorySemantics::UNIFORM_MEMORY,
            false => MemorySemantics::CROSS_WORKGROUP_MEMORY,
        }
    }

    pub(super) fn barrier(&mut self, orders_buffers: bool) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(self.buffer_memory(), orders_buffers);
        let [block, semantics] =
            [Scope::Workgroup as u32, semantics.bits()].map(|word| self.module.word(word));
        self.code.push(Op::ControlBarrier, &[block, block, semantics]);
    }

    pub(super) fn fence(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | self.buffer_memory();
        let operands = [Scope::Device as u32, semantics.bits()].map(|word| self.module.word(word));
        self.code.push(Op::MemoryBarrier, &operands);
    }
}
