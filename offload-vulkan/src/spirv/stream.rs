//! A module as a stream of whole instructions.

use offload_hal::{Error, ErrorKind, Result};
use spirv::{MAGIC_NUMBER, Op};
use std::collections::HashSet;

const MAX_BYTES: usize = 64 << 20;
/// The specification's limit on ids.
const MAX_BOUND: u32 = 0x3F_FFFF;
pub(super) const HEADER_WORDS: usize = 5;

pub(crate) struct Spirv {
    pub(super) words: Vec<u32>,
}

pub(crate) fn invalid(why: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::InvalidImage,
        "load",
        format!("the image is not SPIR-V for Vulkan: {why}"),
    )
}

/// The header's word for SPIR-V 1.`minor`.
pub(super) const fn version(minor: u32) -> u32 {
    1 << 16 | minor << 8
}

/// Whether `opcode` declares one of the core types.
pub(super) fn declares_type(opcode: Op) -> bool {
    (Op::TypeVoid..=Op::TypeForwardPointer).contains(&opcode)
}

/// Splits a literal string from the operands after it.
pub(super) fn string(operands: &[u32]) -> (String, &[u32]) {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes());
    let text = Vec::from_iter(bytes.take_while(|byte| *byte != 0));
    (String::from_utf8_lossy(&text).into(), operands.get(text.len() / 4 + 1..).unwrap_or(&[]))
}

impl Spirv {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(invalid(format_args!("it is past the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let (words, ragged) = bytes.as_chunks();
        let module = Self { words: words.iter().copied().map(u32::from_le_bytes).collect() };
        match module.words[..] {
            [MAGIC_NUMBER, wanted, ..] if !(version(0)..=version(5)).contains(&wanted) => {
                let (major, minor) = (wanted >> 16, wanted >> 8 & 0xFF);
                Err(invalid(format_args!("it is version {major}.{minor}; compile for Vulkan 1.2")))
            }
            [MAGIC_NUMBER, _, _, bound, ..] if bound > MAX_BOUND => {
                Err(invalid("it has too many ids"))
            }
            [MAGIC_NUMBER, ..] if ragged.is_empty() && module.is_whole() => Ok(module),
            [MAGIC_NUMBER, ..] => Err(invalid("it is truncated or damaged")),
            _ => Err(invalid("it does not start with SPIR-V's magic number")),
        }
    }

    pub(super) fn version(&self) -> u32 {
        self.words[1]
    }

    /// The instructions whose opcodes are known. The others are the driver's business.
    pub(super) fn instructions(&self) -> impl Iterator<Item = (Op, &[u32])> + Clone {
        self.raw_instructions()
            .filter_map(|(opcode, operands)| Some((Op::from_u32(opcode)?, operands)))
    }

    /// Each opcode with its operands, up to the first that does not fit.
    pub(super) fn raw_instructions(&self) -> impl Iterator<Item = (u32, &[u32])> + Clone {
        let mut rest = self.words.get(HEADER_WORDS..).unwrap_or(&[]);
        std::iter::from_fn(move || {
            let (instruction, later) = rest.split_at_checked((rest.first()? >> 16) as usize)?;
            let (first, operands) = instruction.split_first()?;
            rest = later;
            Some((first & 0xFFFF, operands))
        })
    }

    /// Whether nothing has been cut off. A cut may fall between instructions, or between functions.
    fn is_whole(&self) -> bool {
        let (mut length, mut last, mut has_memory_model) = (HEADER_WORDS, None, false);
        let (mut defined, mut named) = (HashSet::new(), HashSet::new());
        for (opcode, operands) in self.raw_instructions() {
            (length, last) = (length + 1 + operands.len(), Op::from_u32(opcode));
            let Some(opcode) = last else { continue };
            match (opcode, operands) {
                (Op::MemoryModel, _) => has_memory_model = true,
                (Op::Function, [_, id, ..]) => _ = defined.insert(id),
                (Op::EntryPoint, [_, id, ..]) | (Op::FunctionCall, [_, _, id, ..]) => {
                    _ = named.insert(id)
                }
                _ => {}
            }
        }
        length == self.words.len()
            && last == Some(Op::FunctionEnd)
            && has_memory_model
            && named.is_subset(&defined)
    }
}
