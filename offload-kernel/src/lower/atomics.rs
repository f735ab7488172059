//! The methods of atomics. Their memory holds integers, also for floats.

use super::operand::{Number, Operand, Place};
use super::state::{Flow, Lowering};
use crate::value::Scalar;
use offload_ir::{self as ir, Access, Atomic, Binary, Space};

pub(super) fn is_atomic_method(name: &str) -> bool {
    name.starts_with("fetch_") || matches!(name, "load" | "store" | "swap" | "compare_exchange")
}

impl Lowering {
    pub(super) fn atomic_method(
        &mut self,
        name: &str,
        atomic: &Place,
        operands: &[Number],
    ) -> Flow {
        let Some((scalar, slot)) = self.slot(atomic) else { return self.unsupported() };
        if self.code.is_in_step() {
            return self.atomic(name, scalar, slot, operands);
        } else if name == "store" {
            self.in_first_thread(|this| this.atomic(name, scalar, slot, operands).map(drop))?;
            return Ok(Operand::unit());
        }
        // The block does it once, and all its threads must go on with the same result.
        let like = self.constant(scalar, 0).into();
        let result = self.allocate(&like, Space::Block);
        self.in_first_thread(|this| {
            let old = this.atomic(name, scalar, slot, operands)?;
            this.write(&result, &old)
        })?;
        self.read(&result)
    }

    fn atomic(&mut self, name: &str, scalar: Scalar, slot: ir::Place, operands: &[Number]) -> Flow {
        let (word, is_signed) = (scalar.unsigned(), scalar.is_signed());
        let words = Vec::from_iter(operands.iter().map(|it| self.reinterpret(*it, word).value));
        let old = match (name, operands, &words[..]) {
            ("load", ..) => self.code.load(word.held_as(), slot, Access::Atomic),
            ("store", _, &[new]) => {
                self.code.store(slot, new, Access::Atomic);
                return Ok(Operand::unit());
            }
            ("swap", _, &[new]) => self.code.atomic(Atomic::Exchange, slot, new),
            ("compare_exchange", _, &[expected, new]) => {
                self.code.compare_exchange(slot, expected, new)
            }
            ("fetch_sub", &[operand], _) => {
                let negated = self.negate(operand);
                return self.atomic("fetch_add", scalar, slot, &[negated]);
            }
            (_, &[operand], _) if scalar.is_float() => {
                return self.update_float(name, slot, operand);
            }
            (_, _, &[operand]) => {
                let op = match name {
                    "fetch_add" => Atomic::Add,
                    "fetch_min" if is_signed => Atomic::MinSigned,
                    "fetch_min" => Atomic::Min,
                    "fetch_max" if is_signed => Atomic::MaxSigned,
                    "fetch_max" => Atomic::Max,
                    "fetch_and" => Atomic::And,
                    "fetch_or" => Atomic::Or,
                    _ => Atomic::Xor,
                };
                self.code.atomic(op, slot, operand)
            }
            _ => return self.unsupported(),
        };
        Ok(self.reinterpret(word.with(old), scalar).into())
    }

    fn update_float(&mut self, name: &str, slot: ir::Place, operand: Number) -> Flow {
        let (scalar, word) = (operand.scalar, operand.scalar.unsigned());
        let op = match name {
            "fetch_add" if self.options.adds_floats_atomically => {
                return Ok(scalar
                    .with(self.code.atomic(Atomic::AddFloat, slot, operand.value))
                    .into());
            }
            "fetch_add" => Binary::Add,
            "fetch_min" => Binary::Min,
            _ => Binary::Max,
        };
        let seen = self.code.variable(word.held_as());
        let first = self.code.load(word.held_as(), slot, Access::Atomic);
        self.code.set(seen, first);
        let attempt = |this: &mut Self| {
            let expected = word.with(this.code.get(seen));
            let old = this.reinterpret(expected, scalar);
            let new = this.wrapping(op, old, operand);
            let new = this.reinterpret(new, word);
            let found = this.code.compare_exchange(slot, expected.value, new.value);
            this.code.set(seen, found);
            let is_stored = this.code.binary(Binary::Equal, found, expected.value);
            this.when(is_stored, |this| this.leave(this.exits.len() - 1, &old.into()))
        };
        self.with_exit(|this| this.endless(attempt).map(|()| Operand::unit()))
    }
}
