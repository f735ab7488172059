//! What each entry point takes: its arguments, its block shape and its block memory.

use super::constants::Constants;
use super::stream::{Spirv, declares_type, invalid, string, version};
use offload_hal::{Field, Result};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::HashMap;

/// The most that a kernel takes, in push constants or in scratch memory.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 4096;

#[derive(Debug)]
pub(crate) struct EntryPoint {
    pub(crate) name: String,
    /// The members of its push-constant block.
    pub(crate) parameters: Vec<Field>,
    /// A multiple of four.
    pub(crate) argument_bytes: usize,
    pub(crate) block: [BlockSize; 3],
    /// Bytes of static and dynamic block memory, with the specialization that was asked for.
    pub(crate) block_memory: usize,
}

/// A block's size along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockSize {
    Fixed(u32),
    /// Set by the specialization constant with this id.
    Constant(u32),
}

/// As a C compiler would see the type. An array of unknown length has the greatest size.
#[derive(Clone, Copy, Default)]
struct Layout {
    size: usize,
    align: usize,
}

#[derive(Default)]
struct Tables {
    layouts: HashMap<u32, Layout>,
    members: HashMap<u32, Vec<Field>>,
    pointees: HashMap<u32, u32>,
    /// By id and decoration.
    decorations: HashMap<(u32, u32), u32>,
    /// By struct, member and decoration.
    member_decorations: HashMap<(u32, u32, u32), u32>,
    /// The component count of each vector type, and the columns and rows of each matrix type.
    shapes: HashMap<u32, [u32; 2]>,
    constants: Constants,
    /// What each scalar constant would mean as a block size.
    numbers: HashMap<u32, BlockSize>,
    /// By entry point.
    local_sizes: HashMap<u32, [BlockSize; 3]>,
    /// It overrides every local size.
    workgroup_size: Option<[BlockSize; 3]>,
    /// Id, storage class and pointee.
    variables: Vec<(u32, StorageClass, u32)>,
}

impl Spirv {
    pub(crate) fn entry_points(&self, specialization: &[(u32, u32)]) -> Result<Vec<EntryPoint>> {
        let mut tables = Tables::default();
        for (opcode, operands) in self.instructions() {
            tables.constants.note(opcode, operands, specialization);
            tables.note(opcode, operands)?;
        }
        tables.variables.retain(|(_, class, _)| {
            [StorageClass::PushConstant, StorageClass::Workgroup].contains(class)
        });

        let declared =
            Vec::from_iter(self.instructions().filter(|(opcode, _)| *opcode == Op::EntryPoint));
        if declared.len().saturating_mul(tables.variables.len()) > 1 << 24 {
            return Err(invalid("it has too many entry points and variables"));
        }
        // Before 1.4 an entry point does not list its variables. A lone one may have dropped some.
        let lists_variables = self.version() >= version(4) && declared.len() > 1;
        let mut entries = Vec::new();
        for (_, operands) in declared {
            if let [model, function, rest @ ..] = operands
                && *model == ExecutionModel::GLCompute as u32
            {
                let (name, interface) = string(rest);
                entries.push(tables.entry_point(
                    name,
                    *function,
                    lists_variables.then_some(interface),
                )?);
            }
        }
        if entries.is_empty() { Err(invalid("it has no compute entry point")) } else { Ok(entries) }
    }
}

impl Tables {
    fn layout(&self, id: u32) -> Layout {
        self.layouts.get(&id).copied().unwrap_or_default()
    }

    fn note(&mut self, opcode: Op, operands: &[u32]) -> Result<()> {
        match (opcode, operands) {
            (Op::Decorate, &[_, which, ..]) if which == Decoration::Binding as u32 => {
                return Err(invalid(
                    "it uses descriptors; pass buffer references in push constants",
                ));
            }
            (Op::ExecutionModeId, &[_, mode, ..]) if mode == ExecutionMode::LocalSizeId as u32 => {
                return Err(invalid("it uses LocalSizeId; compile for Vulkan 1.2"));
            }
            (Op::ExecutionMode, &[function, mode, x, y, z])
                if mode == ExecutionMode::LocalSize as u32 =>
            {
                self.local_sizes.insert(function, [x, y, z].map(BlockSize::Fixed));
            }
            (Op::Decorate, &[id, which, value]) => _ = self.decorations.insert((id, which), value),
            (Op::MemberDecorate, &[id, member, which, ref value @ ..]) => {
                self.member_decorations
                    .insert((id, member, which), value.first().copied().unwrap_or(0));
            }
            (Op::Constant | Op::SpecConstant, &[_, id, value, ..]) => {
                let specialized = self.decorations.get(&(id, Decoration::SpecId as u32));
                self.numbers.insert(
                    id,
                    specialized.map_or(BlockSize::Fixed(value), |id| BlockSize::Constant(*id)),
                );
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, &[_, id, x, y, z])
                if self.decorations.get(&(id, Decoration::BuiltIn as u32))
                    == Some(&(BuiltIn::WorkgroupSize as u32)) =>
            {
                let [Some(x), Some(y), Some(z)] =
                    [x, y, z].map(|id| self.numbers.get(&id).copied())
                else {
                    return Err(invalid(
                        "its block size is neither a number nor a specialization constant",
                    ));
                };
                self.workgroup_size = Some([x, y, z]);
            }
            (Op::Variable, &[pointer, id, class, ..]) => {
                if let Some(class) = StorageClass::from_u32(class) {
                    self.variables.push((
                        id,
                        class,
                        self.pointees.get(&pointer).copied().unwrap_or(0),
                    ));
                }
            }
            (_, &[id, ref rest @ ..]) if declares_type(opcode) => {
                let layout = self.declare_type(opcode, id, rest);
                self.layouts.insert(id, layout);
            }
            _ => {}
        }
        Ok(())
    }

    /// Types are declared after their parts, so nothing here recurses.
    fn declare_type(&mut self, opcode: Op, id: u32, operands: &[u32]) -> Layout {
        let scalar = |size| Layout { size, align: size };
        let repeated = |part: Layout, stride: usize, count: u32| Layout {
            size: stride.saturating_mul(count as usize),
            ..part
        };
        match (opcode, operands) {
            (Op::TypeBool, _) => scalar(4),
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => scalar(bits as usize / 8),
            (Op::TypeForwardPointer, _) => scalar(8),
            (Op::TypePointer, &[_, pointee]) => {
                self.pointees.insert(id, pointee);
                scalar(8)
            }
            (Op::TypeVector | Op::TypeMatrix, &[part, count]) => {
                self.shapes
                    .insert(id, [count, self.shapes.get(&part).map_or(1, |[rows, _]| *rows)]);
                repeated(self.layout(part), self.layout(part).size, count)
            }
            (Op::TypeArray, &[part, length]) => {
                let stride = self.decorations.get(&(id, Decoration::ArrayStride as u32));
                let stride = stride.map_or(self.layout(part).size, |stride| *stride as usize);
                let count = self.constants.value(length).unwrap_or(u32::MAX);
                repeated(self.layout(part), stride, count)
            }
            (Op::TypeStruct, parts) => {
                let (mut end, mut align) = (0, 1);
                let fields = (0..).zip(parts).map(|(member, part)| {
                    let Layout { mut size, align: own_align } = self.layout(*part);
                    let decorated = |which: Decoration| {
                        self.member_decorations
                            .get(&(id, member, which as u32))
                            .map(|value| *value as usize)
                    };
                    if let (Some(stride), Some(shape)) =
                        (decorated(Decoration::MatrixStride), self.shapes.get(part))
                    {
                        size = stride
                            * shape[usize::from(decorated(Decoration::RowMajor).is_some())]
                                as usize;
                    }
                    let offset = decorated(Decoration::Offset).unwrap_or(end);
                    (end, align) = (offset.saturating_add(size).max(end), own_align.max(align));
                    Field { offset, size }
                });
                let fields = fields.collect();
                self.members.insert(id, fields);
                Layout { size: end.checked_next_multiple_of(align).unwrap_or(end), align }
            }
            _ => Layout::default(),
        }
    }

    fn entry_point(
        &self,
        name: String,
        function: u32,
        interface: Option<&[u32]>,
    ) -> Result<EntryPoint> {
        let own = self
            .variables
            .iter()
            .filter(|(id, ..)| interface.is_none_or(|listed| listed.contains(id)));
        let of_class = |wanted| {
            own.clone().filter(move |(_, class, _)| *class == wanted).map(|(.., pointee)| *pointee)
        };
        let parameters = match Vec::from_iter(of_class(StorageClass::PushConstant))[..] {
            [] => Vec::new(),
            [block] => self
                .members
                .get(&block)
                .cloned()
                .ok_or_else(|| invalid("its push constants are not a block"))?,
            _ => return Err(invalid(format_args!("{name:?} has several push-constant blocks"))),
        };
        let end = parameters
            .iter()
            .map(|field| field.offset.saturating_add(field.size))
            .max()
            .unwrap_or(0);
        if end > MAX_ARGUMENT_BYTES {
            return Err(invalid(format_args!(
                "the arguments of {name:?} are past the limit of {MAX_ARGUMENT_BYTES} bytes"
            )));
        }
        let block = self.workgroup_size.or(self.local_sizes.get(&function).copied());
        Ok(EntryPoint {
            block: block.ok_or_else(|| invalid(format_args!("{name:?} has no block size")))?,
            block_memory: of_class(StorageClass::Workgroup)
                .map(|id| self.layout(id).size)
                .fold(0, usize::saturating_add),
            argument_bytes: end.next_multiple_of(4),
            parameters,
            name,
        })
    }
}
