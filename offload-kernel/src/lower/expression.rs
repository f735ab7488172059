//! Expressions.

use super::memory::CHANGED_REFERENCE;
use super::operand::{Number, Operand, Place};
use super::state::{Flow, Lowering, MAX_NUMBERS};
use crate::definition::Entry;
use crate::fault::BAD_RANGE;
use crate::syntax::{EntryNumber, Expr, Member};
use crate::value::{Form, Type};
use offload_ir::{Binary, Value};
use std::rc::Rc;

/// A kernel that grows past this, with all its calls inlined, would keep a driver busy for minutes.
const MAX_STATEMENTS: usize = 1 << 20;

impl Lowering {
    pub(super) fn expression(&mut self, expression: &'static Expr) -> Flow {
        if self.code.size() > MAX_STATEMENTS {
            return self
                .refuse("with its helpers inlined, the kernel has over a million operations");
        }
        Ok(match *expression {
            Expr::Constant(entry) => self.entry_value(entry)?,
            Expr::Variable(_)
            | Expr::Field(..)
            | Expr::Index(..)
            | Expr::Slice(..)
            | Expr::Deref(_) => {
                let place = self.place(expression)?;
                self.read(&place)?
            }
            Expr::Discard => return self.unsupported(),
            Expr::Tuple(parts) => Operand::tuple(self.expressions(parts)?),
            Expr::Array(elements) => Operand::Array(self.expressions(elements)?.into()),
            Expr::Repeat(value, len, line) => {
                let (value, len) = (self.expression(value)?, self.number(len)?);
                let len = self.known(len.value).unwrap_or(0) as usize;
                self.line = line;
                if value.numbers().map_or(0, |it| it.len()).max(1).saturating_mul(len) > MAX_NUMBERS
                {
                    return self.too_large();
                }
                Operand::Array(vec![value; len].into())
            }
            Expr::Record(ty, fields, rest) => self.record(ty, fields, rest)?,
            Expr::Borrow(target, is_mutable) => {
                let place =
                    if is_mutable { self.place_to_change(target) } else { self.place(target) };
                match place? {
                    Place::Fixed(view @ Operand::View(_)) => view,
                    place => Operand::reference(place),
                }
            }
            Expr::Let(pattern, value, line) => {
                let value = self.expression(value)?;
                self.line = line;
                self.bind(pattern, &value).map(|()| Operand::unit())?
            }
            Expr::Assign(target, value, line) => {
                let value = self.expression(value)?;
                self.line = line;
                self.assign(target, &value).map(|()| Operand::unit())?
            }
            Expr::Block(statements) => {
                statements.iter().try_fold(Operand::unit(), |_, next| self.expression(next))?
            }
            Expr::Fail(what, line) => {
                self.line = line;
                return self.fail(what);
            }
            Expr::Closure(parameters, body) => Operand::Closure(parameters, body, self.call),
            Expr::Call(..) | Expr::CallClosure(..) | Expr::Method { .. } => {
                self.call(expression)?
            }
            Expr::Negate(_) | Expr::Not(_) | Expr::Binary(..) | Expr::Update(..) => {
                self.arithmetic(expression)?
            }
            Expr::Cast(..) | Expr::FromBits(..) => self.arithmetic(expression)?,
            _ => self.control(expression)?,
        })
    }

    fn arithmetic(&mut self, expression: &'static Expr) -> Flow {
        Ok(Operand::Number(match *expression {
            Expr::Negate(a) => self.number(a).map(|a| self.negate(a))?,
            Expr::Not(a) => self.number(a).map(|a| self.not(a))?,
            Expr::Binary(operator, a, b, line) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                self.line = line;
                self.operator(operator, a, b)?
            }
            Expr::Update(operator, target, b, line) => {
                let (b, place) = (self.number(b)?, self.place_to_change(target)?);
                self.line = line;
                let a = self.read_number(place.clone())?;
                let result = self.operator(operator, a, b)?;
                return self.write(&place, &result.into()).map(|()| Operand::unit());
            }
            Expr::Cast(a, to) | Expr::FromBits(a, to) => {
                let a = self.number(a)?;
                match (expression, &self.entry_type(to)?.form) {
                    (Expr::Cast(..), &Form::Scalar(to)) => self.cast(a, to)?,
                    (_, &Form::Scalar(to)) => self.reinterpret(a, to),
                    _ => return self.unsupported(),
                }
            }
            _ => return self.unsupported(),
        }))
    }

    pub(super) fn expressions(&mut self, expressions: &'static [Expr]) -> Flow<Vec<Operand>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn number(&mut self, expression: &'static Expr) -> Flow<Number> {
        let value = self.expression(expression)?;
        self.as_number(&value)
    }

    pub(super) fn as_number(&mut self, value: &Operand) -> Flow<Number> {
        match value {
            Operand::Number(number) => Ok(*number),
            _ => self.read_number(Place::Fixed(value.clone())),
        }
    }

    fn read_number(&mut self, place: Place) -> Flow<Number> {
        match self.read(&place.target())? {
            Operand::Number(number) => Ok(number),
            _ => self.unsupported(),
        }
    }

    pub(super) fn entry_value(&mut self, entry: EntryNumber) -> Flow {
        let definition = self.definition();
        let Entry::Constant(ty, bits) = &definition.entries[entry] else {
            return self.unsupported();
        };
        let mut bits = bits.iter().copied();
        self.value_of_type(ty, &mut |this, scalar, _| {
            this.constant(scalar, bits.next().unwrap_or(0))
        })
    }

    fn entry_type(&self, entry: EntryNumber) -> Flow<&'static Type> {
        match self.calls[self.call].definition.entries[entry] {
            Entry::Type(ty) => Ok(ty),
            _ => self.unsupported(),
        }
    }

    fn record(
        &mut self,
        ty: EntryNumber,
        given: &'static [(Member, Expr)],
        rest: Option<&'static Expr>,
    ) -> Flow {
        let Form::Record(fields) = self.entry_type(ty)?.form else { return self.unsupported() };
        let mut parts = vec![None; fields.len()];
        for (member, value) in given {
            let value = self.expression(value)?;
            let Some(part) = member.position(fields).and_then(|it| parts.get_mut(it)) else {
                return self.unsupported();
            };
            *part = Some(value);
        }
        let rest = Place::Fixed(rest.map_or(Ok(Operand::unit()), |rest| self.expression(rest))?);
        let parts = parts.into_iter().enumerate().map(|(position, part)| match part {
            Some(part) => Ok(part),
            None => self.member(&rest, Member::Index(position)).and_then(|it| self.read(&it)),
        });
        Ok(Operand::Record(fields, parts.collect::<Flow<_>>()?))
    }

    fn assign(&mut self, target: &'static Expr, value: &Operand) -> Flow<()> {
        match (target, value) {
            (Expr::Discard, _) => Ok(()),
            (Expr::Tuple(targets), Operand::Record(_, parts))
            | (Expr::Array(targets), Operand::Array(parts)) => targets
                .iter()
                .zip(&**parts)
                .try_for_each(|(target, part)| self.assign(target, part)),
            _ => self.place_to_change(target).and_then(|place| self.write(&place, value)),
        }
    }

    /// Where an expression's value lies.
    pub(super) fn place(&mut self, expression: &'static Expr) -> Flow<Place> {
        self.place_within(expression, Self::place)
    }

    /// Like `place`, but it is never a copy, nor a table that equal constants share.
    fn place_to_change(&mut self, expression: &'static Expr) -> Flow<Place> {
        let is_temporary = !matches!(
            expression,
            Expr::Variable(_)
                | Expr::Deref(_)
                | Expr::Field(..)
                | Expr::Index(..)
                | Expr::Slice(..)
        );
        match self.place_within(expression, Self::place_to_change)? {
            Place::Fixed(value) if value.numbers().is_some() => match is_temporary {
                true => self.variable(&value),
                false => self.refuse(CHANGED_REFERENCE),
            },
            place => Ok(place),
        }
    }

    /// If the expression names a part of another, `whole` gives the place of that.
    fn place_within(
        &mut self,
        expression: &'static Expr,
        whole: fn(&mut Self, &'static Expr) -> Flow<Place>,
    ) -> Flow<Place> {
        match *expression {
            Expr::Variable(variable) => match &self.calls[self.call].variables[variable] {
                Some(place) => Ok(place.clone()),
                None => self.unsupported(),
            },
            Expr::Deref(reference) => Ok(match self.expression(reference)? {
                Operand::Reference(place) => Place::clone(&place),
                its_own_reference => Place::Fixed(its_own_reference),
            }),
            Expr::Field(base, member) => {
                whole(self, base).and_then(|base| self.member(&base, member))
            }
            Expr::Index(base, position, line) => {
                let (base, position) = (whole(self, base)?, self.expression(position)?);
                self.line = line;
                let coordinates = position.numbers().unwrap_or_default();
                if !(1..=3).contains(&coordinates.len()) {
                    return self.unsupported();
                }
                self.index(&base, &Vec::from_iter(coordinates.iter().map(|it| it.value)))
            }
            Expr::Slice(base, [start, end], line) => {
                let base = whole(self, base)?;
                let start = start.map(|start| self.number(start)).transpose()?;
                let end = end.map(|end| self.number(end)).transpose()?;
                self.line = line;
                self.slice(&base, [start, end].map(|bound| bound.map(|it| it.value)))
            }
            _ => self.expression(expression).map(Place::Fixed),
        }
    }

    fn slice(&mut self, base: &Place, [start, end]: [Option<Value>; 2]) -> Flow<Place> {
        let view = self.view_of(base)?;
        let (start, end) = (start.unwrap_or_else(|| self.count(0)), end.unwrap_or(view.size[0]));
        let (len, whole) = (self.code.binary(Binary::Sub, end, start), view.size[0]);
        // With a constant length, only one of the two tests has to be in a loop over the start.
        let tests = match self.known(len) {
            Some(_) => [(len, whole), (start, self.code.binary(Binary::Sub, whole, len))],
            None => [(start, end), (end, whole)],
        };
        for (low, high) in tests {
            let is_ordered = self.code.binary(Binary::LessOrEqual, low, high);
            self.check(is_ordered, BAD_RANGE)?;
        }
        let first = self.cell(&view, &[start]);
        Ok(Place::Fixed(Operand::View(Rc::new(self.line_of(first, view.step, len)))))
    }
}
