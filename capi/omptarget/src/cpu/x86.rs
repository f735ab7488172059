//! The control flow of x86-64 instructions.

use super::flow::{Flow, Target};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Opcode, Operand, RegSpec};

/// The flow of the instruction that `bytes` start with, and the address of the next.
pub(super) fn decode(bytes: &[u8], address: u64) -> Option<(Flow, u64)> {
    let instruction = InstDecoder::default().decode_slice(bytes).ok()?;
    let next = address.checked_add(instruction.len().to_const())?;
    let may_go_on = match instruction.opcode() {
        Opcode::RETURN | Opcode::UD2 | Opcode::INT | Opcode::HLT => {
            return Some((Flow::Stop, next));
        }
        Opcode::JMP => false,
        Opcode::CALL | Opcode::JRCXZ | Opcode::LOOP | Opcode::LOOPZ | Opcode::LOOPNZ => true,
        other if other.is_jcc() => true,
        _ => return Some((Flow::Onward, next)),
    };
    let target = match instruction.operand(0) {
        Operand::ImmediateI8 { imm } => Target::Code(next.wrapping_add_signed(imm.into())),
        Operand::ImmediateI32 { imm } => Target::Code(next.wrapping_add_signed(imm.into())),
        Operand::Disp { base: RegSpec::RIP, disp } => {
            Target::Slot(next.wrapping_add_signed(disp.into()))
        }
        _ => return Some((Flow::Unknown, next)),
    };
    Some((Flow::To { target, may_go_on }, next))
}
