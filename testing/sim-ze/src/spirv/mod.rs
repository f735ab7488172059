//! A reader for OpenCL-flavoured SPIR-V. It finds what a module declares, and of the code checks
//! only the framing.

mod contents;
mod declarations;
mod error;
mod locator;
mod types;

use crate::device::{ARGUMENT_BYTES, LIMITS, SPIRV_MINOR};
use contents::Variable;
pub(crate) use contents::{Contents, Parameter, Signature};
use declarations::{Declarations, Function};
use error::{damaged, ensure};
pub(crate) use locator::LOCATOR;
use offload_sim::image::{Global, Image, Kernel};
use offload_sim::{Access, Result};
use spirv::{FunctionParameterAttribute, MAGIC_NUMBER, StorageClass};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

impl Declarations {
    fn parameter(&self, id: u32, of_type: u32) -> Result<Parameter> {
        let has = |attribute: FunctionParameterAttribute| {
            self.attributes.contains(&(id, attribute as u32))
        };
        Ok(match self.types.pointer(of_type) {
            None => Parameter::Value(self.types.layout(of_type)?),
            Some((StorageClass::Function, pointee)) if has(FunctionParameterAttribute::ByVal) => {
                Parameter::Value(self.types.layout(pointee)?)
            }
            Some((StorageClass::Workgroup, _)) => Parameter::Local,
            Some((StorageClass::UniformConstant, _)) => Parameter::Pointer(Access::Read),
            Some((StorageClass::CrossWorkgroup, _)) if has(FunctionParameterAttribute::NoWrite) => {
                Parameter::Pointer(Access::Read)
            }
            Some((StorageClass::CrossWorkgroup, _)) => Parameter::Pointer(Access::Write),
            Some(_) => {
                return Err(damaged("a kernel takes a pointer that is not to global memory"));
            }
        })
    }

    /// The bytes of the `Workgroup` variables that a function or its callees mention.
    fn block_memory(&self, entry: &Function) -> Result<u64> {
        let (mut mentioned, mut seen) = (BTreeSet::<u32>::new(), BTreeSet::new());
        let mut pending = vec![entry];
        while let Some(function) = pending.pop() {
            mentioned.extend(&function.operands);
            for callee in function.callees.iter().filter(|&&callee| seen.insert(callee)) {
                pending.push(self.function(*callee)?);
            }
        }
        let used = self
            .variables
            .iter()
            .filter(|it| it.class == StorageClass::Workgroup && mentioned.contains(&it.id));
        used.map(|variable| Ok(self.types.layout(variable.pointee)?.bytes as u64)).sum()
    }

    fn kernel(&self, id: u32, name: &str) -> Result<(Kernel, Signature)> {
        let function = self.function(id)?;
        let parameters = function.parameters.iter().map(|&(id, of)| self.parameter(id, of));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let mut kernel = Kernel {
            name: name.into(),
            parameters: types::place(parameters.iter().filter_map(|it| it.layout())),
            block_memory: self.block_memory(function)?,
            most_threads: None,
            ..Kernel::default()
        };
        // A compiler gives a kernel that needs many registers fewer threads. Here its arguments decide.
        kernel.most_threads = (kernel.argument_bytes() > 256).then_some(128);
        ensure(kernel.argument_bytes() <= ARGUMENT_BYTES, "a kernel's arguments are too large")?;
        ensure(kernel.block_memory <= LIMITS.block_memory, "a kernel has too much local memory")?;
        let is_updated = |&index: &usize| function.updated.contains(&function.parameters[index].0);
        let updated_atomically = (0..parameters.len()).filter(is_updated).collect();
        let required_group = self.groups.get(&id).copied();
        Ok((kernel, Signature { parameters, updated_atomically, required_group }))
    }

    fn variables(&self) -> Result<Vec<Variable>> {
        let describe = |&declarations::Variable { id, of_type, pointee, .. }| {
            let (name, bytes) = (self.exports.get(&id).cloned(), self.types.layout(pointee)?.bytes);
            Ok(Variable { id, of_type, name, bytes })
        };
        self.variables
            .iter()
            .filter(|it| it.class == StorageClass::CrossWorkgroup)
            .map(describe)
            .collect()
    }

    fn globals(&self) -> Result<Vec<Global>> {
        let mut globals = Vec::new();
        for variable in &self.variables {
            let is_global = matches!(
                variable.class,
                StorageClass::UniformConstant | StorageClass::CrossWorkgroup
            );
            if let Some(name) = self.exports.get(&variable.id).filter(|_| is_global) {
                let bytes = self.types.layout(variable.pointee)?.bytes;
                let mut initial =
                    variable.initial.map_or(Vec::new(), |id| self.types.value(id).into());
                initial.truncate(bytes);
                globals.push(Global { name: name.clone(), bytes: bytes as u64, initial });
            }
        }
        Ok(globals)
    }
}

/// Gives the module as the model wants it, and all else.
pub(crate) fn read(bytes: &[u8]) -> Result<(Image, Contents)> {
    let (words, rest) = bytes.as_chunks();
    ensure(rest.is_empty(), "it ends inside a word")?;
    let words: Vec<_> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let [MAGIC_NUMBER, version, _generator, bound, 0, ref instructions @ ..] = words[..] else {
        return Err(damaged("it has no header"));
    };
    let is_known = version >> 16 == 1 && version >> 8 & 0xff <= SPIRV_MINOR;
    ensure(is_known, "the device does not take this version")?;
    let declarations = Declarations::read(instructions, bound)?;
    let mut image = Image { globals: declarations.globals()?, ..Image::default() };
    let mut signatures = BTreeMap::new();
    for (id, name) in &declarations.entries {
        let (kernel, signature) = declarations.kernel(*id, name)?;
        image.kernels.push(kernel);
        signatures.insert(name.clone(), Arc::new(signature));
    }
    let (void, variables) = (declarations.void, declarations.variables()?);
    Ok((image, Contents { words, void, signatures, variables }))
}
