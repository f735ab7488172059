//! The values of integer constants after specialization, which give arrays their lengths.

use spirv::{Decoration, Op};
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Constants {
    spec_ids: HashMap<u32, u32>,
    values: HashMap<u32, u32>,
    composites: HashMap<u32, Vec<u32>>,
}

impl Constants {
    /// `None` if it takes more than simple arithmetic to know.
    pub(super) fn value(&self, id: u32) -> Option<u32> {
        self.values.get(&id).copied()
    }

    /// `specialization` pairs a constant's id with its value.
    pub(super) fn note(&mut self, opcode: Op, operands: &[u32], specialization: &[(u32, u32)]) {
        match (opcode, operands) {
            (Op::Decorate, &[id, which, spec_id]) if which == Decoration::SpecId as u32 => {
                _ = self.spec_ids.insert(id, spec_id)
            }
            (Op::Constant | Op::SpecConstant, &[_, id, default, ..]) => {
                let given = specialization
                    .iter()
                    .find(|(spec_id, _)| self.spec_ids.get(&id) == Some(spec_id));
                self.values.insert(id, given.map_or(default, |(_, value)| *value));
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, &[_, id, ref parts @ ..]) => {
                self.composites.insert(id, parts.to_vec());
            }
            (Op::SpecConstantOp, &[_, id, operation, left, right]) => {
                self.values.extend(self.evaluate(operation, left, right).map(|value| (id, value)));
            }
            _ => {}
        }
    }

    fn evaluate(&self, operation: u32, left: u32, right: u32) -> Option<u32> {
        let apply = match Op::from_u32(operation)? {
            Op::CompositeExtract => {
                return self.value(*self.composites.get(&left)?.get(right as usize)?);
            }
            Op::IAdd => u32::checked_add,
            Op::ISub => u32::checked_sub,
            Op::IMul => u32::checked_mul,
            Op::UDiv | Op::SDiv => u32::checked_div,
            Op::ShiftRightLogical => u32::checked_shr,
            Op::ShiftLeftLogical => u32::checked_shl,
            _ => return None,
        };
        apply(self.value(left)?, self.value(right)?)
    }
}
