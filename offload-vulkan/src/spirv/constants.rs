//! The values of integer constants after specialization, which give arrays their lengths.

use super::numbers::{decoration, op};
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
    pub(super) fn note(&mut self, opcode: u32, operands: &[u32], specialization: &[(u32, u32)]) {
        match (opcode, operands) {
            (op::DECORATE, &[id, decoration::SPEC_ID, spec_id]) => {
                _ = self.spec_ids.insert(id, spec_id)
            }
            (op::CONSTANT | op::SPEC_CONSTANT, &[_, id, default, ..]) => {
                let given = specialization
                    .iter()
                    .find(|(spec_id, _)| self.spec_ids.get(&id) == Some(spec_id));
                self.values.insert(id, given.map_or(default, |(_, value)| *value));
            }
            (op::CONSTANT_COMPOSITE | op::SPEC_CONSTANT_COMPOSITE, &[_, id, ref parts @ ..]) => {
                self.composites.insert(id, parts.to_vec());
            }
            (op::SPEC_CONSTANT_OP, &[_, id, operation, left, right]) => {
                self.values.extend(self.evaluate(operation, left, right).map(|value| (id, value)));
            }
            _ => {}
        }
    }

    fn evaluate(&self, operation: u32, left: u32, right: u32) -> Option<u32> {
        let apply = match operation {
            op::COMPOSITE_EXTRACT => {
                return self.value(*self.composites.get(&left)?.get(right as usize)?);
            }
            op::I_ADD => u32::checked_add,
            op::I_SUB => u32::checked_sub,
            op::I_MUL => u32::checked_mul,
            op::U_DIV | op::S_DIV => u32::checked_div,
            op::SHIFT_RIGHT => u32::checked_shr,
            op::SHIFT_LEFT => u32::checked_shl,
            _ => return None,
        };
        apply(self.value(left)?, self.value(right)?)
    }
}
