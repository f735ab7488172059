//! Testing a value against a pattern, and binding the pattern's variables.

use super::memory::MAX_SELECTED;
use super::operand::{Number, Operand, Place};
use super::state::{Flow, Lowering};
use crate::syntax::{EntryNumber, Member, Operator, Pattern};
use offload_ir::{Binary, Value};

impl Lowering {
    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: &Operand) -> Flow<()> {
        match pattern {
            &Pattern::Bind { variable, is_mutable, inner } => {
                let place = match value.numbers() {
                    Some(numbers) if is_mutable || self.may_be_indexed(value, &numbers) => {
                        self.variable(value)?
                    }
                    _ => Place::Fixed(value.clone()),
                };
                self.calls[self.call].variables[variable] = Some(place);
                self.bind(inner, value)
            }
            Pattern::Reference(inner) => {
                let target = self.dereference(value)?;
                self.bind(inner, &target)
            }
            Pattern::Parts(parts) => parts.iter().try_for_each(|(member, pattern)| {
                let part = self.part(value, *member)?;
                self.bind(pattern, &part)
            }),
            Pattern::Any | Pattern::Equal(_) | Pattern::Range { .. } | Pattern::Or(_) => Ok(()),
        }
    }

    /// A long array goes to memory once, rather than at each use with an index that varies.
    fn may_be_indexed(&self, value: &Operand, numbers: &[Number]) -> bool {
        matches!(value, Operand::Array(elements) if elements.len() > MAX_SELECTED)
            && numbers.iter().any(|number| self.known(number.value).is_none())
    }

    fn dereference(&mut self, value: &Operand) -> Flow {
        match value {
            Operand::Reference(place) => self.read(place),
            _ => Ok(value.clone()),
        }
    }

    /// A part of a value, or a reference to the part of what a reference refers to.
    fn part(&mut self, value: &Operand, member: Member) -> Flow {
        let place = self.member(&Place::Fixed(value.clone()), member)?;
        match value {
            Operand::Reference(_) | Operand::View(_) => Ok(Operand::reference(place)),
            _ => self.read(&place),
        }
    }

    /// Whether a value matches.
    pub(super) fn test(&mut self, pattern: &Pattern, value: &Operand) -> Flow<Value> {
        let mut holds = self.code.boolean(true);
        match *pattern {
            Pattern::Any => {}
            Pattern::Bind { inner, .. } => return self.test(inner, value),
            Pattern::Reference(inner) => {
                let target = self.dereference(value)?;
                return self.test(inner, &target);
            }
            Pattern::Equal(entry) => return self.compare_with(Operator::Eq, value, entry),
            Pattern::Range { start, end, is_inclusive } => {
                let below = if is_inclusive { Operator::Le } else { Operator::Lt };
                for (operator, bound) in [(Operator::Ge, start), (below, end)] {
                    if let Some(entry) = bound {
                        let within = self.compare_with(operator, value, entry)?;
                        holds = self.code.binary(Binary::And, holds, within);
                    }
                }
            }
            Pattern::Parts(parts) => {
                if let Operand::View(view) = value {
                    holds =
                        self.code.with_constant(Binary::Equal, view.size[0], parts.len() as u64);
                    if self.code.truth(holds) != Some(true) {
                        return self.refuse("kernels match no slices; compare `len()`, and index");
                    }
                }
                for (member, pattern) in parts {
                    let part = self.part(value, *member)?;
                    let matches = self.test(pattern, &part)?;
                    holds = self.code.binary(Binary::And, holds, matches);
                }
            }
            Pattern::Or(cases) => {
                holds = self.code.boolean(false);
                for case in cases {
                    let matches = self.test(case, value)?;
                    holds = self.code.binary(Binary::Or, holds, matches);
                }
            }
        }
        Ok(holds)
    }

    /// Compares each number of a value with that of a constant, which may have a wider type.
    fn compare_with(
        &mut self,
        operator: Operator,
        value: &Operand,
        entry: EntryNumber,
    ) -> Flow<Value> {
        let value = self.read(&Place::Fixed(value.clone()).target())?;
        let (Some(numbers), Some(constants)) =
            (value.numbers(), self.entry_value(entry)?.numbers())
        else {
            return self.unsupported();
        };
        let mut holds = self.code.boolean(true);
        for (number, constant) in numbers.into_iter().zip(constants) {
            let constant = self.cast(constant, number.scalar)?;
            let compared = self.operator(operator, number, constant)?;
            holds = self.code.binary(Binary::And, holds, compared.value);
        }
        Ok(holds)
    }
}
