//! Whether a device has what a module needs.

use super::stream::{Spirv, invalid};
use crate::features::Features;
use offload_hal::{Error, ErrorKind, Result};
use spirv::{Capability, Op, StorageClass};
use std::collections::{HashMap, HashSet};

const LONG_ATOMICS: &str = "`Atomic<u64>` or `Atomic<i64>`";

/// The types that a capability stands for, as Rust names them, and Vulkan's feature for it.
fn types_behind(capability: Capability) -> Option<(&'static str, &'static str)> {
    Some(match capability {
        Capability::Float64 => ("`f64`", "shaderFloat64"),
        Capability::Float16 => ("arithmetic on `f16`", "shaderFloat16"),
        Capability::Int64 => ("`u64`, `i64` or `usize`", "shaderInt64"),
        Capability::Int16 => ("arithmetic on `u16` or `i16`", "shaderInt16"),
        Capability::Int8 => ("arithmetic on `u8` or `i8`", "shaderInt8"),
        Capability::Int64Atomics => (LONG_ATOMICS, "shaderBufferInt64Atomics"),
        Capability::StorageBuffer16BitAccess => {
            ("`u16`, `i16`, `f16` or `bf16` in a buffer", "storageBuffer16BitAccess")
        }
        Capability::StorageBuffer8BitAccess => {
            ("`u8` or `i8` in a buffer", "storageBuffer8BitAccess")
        }
        _ => return None,
    })
}

fn lacks(types: &str, feature: &str) -> Error {
    let message = format!("the kernel uses {types}, but this device lacks {feature}");
    Error::new(ErrorKind::Unsupported, "load", message)
}

impl Spirv {
    pub(crate) fn check_capabilities(&self, features: &Features) -> Result<()> {
        let declared = self.instructions().filter(|(opcode, _)| *opcode == Op::Capability);
        let declared =
            Vec::from_iter(declared.filter_map(|(_, operands)| operands.first().copied()));
        if declared.contains(&(Capability::Kernel as u32)) {
            return Err(invalid(
                "it is in OpenCL's dialect; compile GLSL with --target-env vulkan1.2",
            ));
        }
        for number in declared {
            let capability = Capability::from_u32(number);
            if capability == Some(Capability::Int64Atomics) {
                self.check_long_atomics(features)?;
            }
            if capability.is_some_and(|capability| features.allows(capability)) {
                continue;
            }
            if let Some((types, feature)) = capability.and_then(types_behind) {
                return Err(lacks(types, feature));
            }
            let name = capability.map_or("unknown".into(), |it| format!("{it:?}"));
            return Err(invalid(format_args!(
                "it needs capability {number} ({name}), which is not enabled on this device"
            )));
        }
        Ok(())
    }

    /// One capability covers buffers and block memory, but each has a feature of its own.
    fn check_long_atomics(&self, features: &Features) -> Result<()> {
        let mut long_types = HashSet::new();
        // For each pointer to a 64-bit integer, and each such type, whether it is into block memory.
        let mut is_in_block = HashMap::new();
        for (opcode, operands) in self.instructions() {
            let pointer = match (opcode, operands) {
                (Op::TypeInt, &[id, 64, _]) => {
                    long_types.insert(id);
                    continue;
                }
                (Op::TypePointer, &[id, class, to]) if long_types.contains(&to) => {
                    is_in_block.insert(id, class == StorageClass::Workgroup as u32);
                    continue;
                }
                (
                    Op::Variable
                    | Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::ConvertUToPtr
                    | Op::FunctionParameter,
                    &[of, id, ..],
                ) => {
                    is_in_block.extend(is_in_block.get(&of).map(|answer| (id, *answer)));
                    continue;
                }
                (Op::AtomicStore, [pointer, ..]) => pointer,
                (_, [_, _, pointer, ..]) if (Op::AtomicLoad..=Op::AtomicXor).contains(&opcode) => {
                    pointer
                }
                _ => continue,
            };
            let (place, feature) = match is_in_block.get(pointer) {
                Some(true) if !features.has_long_atomics_in_blocks() => {
                    ("block memory", "shaderSharedInt64Atomics")
                }
                Some(false) if !features.has_long_atomics_in_buffers() => {
                    ("a buffer", "shaderBufferInt64Atomics")
                }
                _ => continue,
            };
            return Err(lacks(&format!("{LONG_ATOMICS} in {place}"), feature));
        }
        Ok(())
    }
}
