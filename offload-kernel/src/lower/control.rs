//! Branches, and the scopes that `break` and `return` leave.

use super::operand::Operand;
use super::state::{Exit, Flow, Lowering, Stop, finishes};
use crate::syntax::{Arm, Expr};
use crate::value::Scalar;
use offload_ir::{Space, Value};

/// A `match` with more arms is laid out flat, since some drivers limit how deeply branches nest.
const MAX_NESTED_ARMS: usize = 8;

const CHOSEN_REFERENCE: &str = "a kernel cannot choose between references; choose an index instead";

impl Lowering {
    pub(super) fn control(&mut self, expression: &'static Expr) -> Flow {
        let known = |truth| move |this: &mut Self| Ok(this.constant(Scalar::Bool, truth).into());
        match *expression {
            Expr::And(a, b) => {
                let a = self.number(a)?.value;
                self.branch(a, |this| this.expression(b), known(0))
            }
            Expr::Or(a, b) => {
                let a = self.number(a)?.value;
                self.branch(a, known(1), |this| this.expression(b))
            }
            Expr::If(condition, then, otherwise, line) => {
                let condition = self.number(condition)?.value;
                self.line = line;
                self.branch(
                    condition,
                    |this| this.expression(then),
                    |this| this.expression(otherwise),
                )
            }
            Expr::Match(value, arms, line) => {
                let value = self.expression(value)?;
                self.line = line;
                if arms.len() > MAX_NESTED_ARMS {
                    self.flat_match(&value, arms)
                } else {
                    self.nested_match(&value, arms)
                }
            }
            Expr::Labelled(block) => self.with_exit(|this| this.expression(block)),
            Expr::Loop(condition, body, line) => {
                self.line = line;
                self.while_loop(condition, body)
            }
            Expr::For(pattern, sequence, body, line) => {
                self.for_loop(pattern, sequence, body, line)
            }
            Expr::Break(outward, value) => {
                let value = self.expression(value)?;
                self.leave(self.exits.len() - 1 - outward, &value)
            }
            Expr::Continue(outward) => {
                let Some(label) = self.exits[self.exits.len() - 1 - outward].iteration else {
                    return self.unsupported();
                };
                self.code.exit(label);
                Err(Stop::Left)
            }
            Expr::Return(value) => {
                let value = self.expression(value)?;
                self.leave(self.returns_to, &value)
            }
            _ => self.unsupported(),
        }
    }

    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        match self.code.truth(condition) {
            Some(true) => return then(self),
            Some(false) => return otherwise(self),
            None => self.code.begin_arm(condition, true),
        }
        let (first, first_arm) = (then(self), self.code.end_arm());
        if let Err(Stop::Left) = first {
            self.code.leave_if(condition, true, first_arm);
            return otherwise(self);
        }
        let first = first?;
        self.code.begin_arm(condition, false);
        let (second, second_arm) = (otherwise(self), self.code.end_arm());
        if let Err(Stop::Left) = second {
            self.code.leave_if(condition, false, second_arm);
            self.code.go_on_with(first_arm);
            return Ok(first);
        }
        let (Some(firsts), Some(seconds)) = (first.numbers(), second?.numbers()) else {
            return self.refuse(CHOSEN_REFERENCE);
        };
        let pairs = Vec::from_iter(firsts.iter().zip(seconds).map(|(a, b)| [a.value, b.value]));
        let mut joined = self.code.join(condition, [first_arm, second_arm], &pairs).into_iter();
        Ok(first.map(&mut |number| number.scalar.with(joined.next().unwrap_or(number.value))))
    }

    /// Runs `then` if the condition holds.
    pub(super) fn when(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let then = |this: &mut Self| then(this).map(|()| Operand::unit());
        self.branch(condition, then, |_| Ok(Operand::unit())).map(drop)
    }

    /// Binds an arm's variables, and says whether the arm is taken.
    fn is_taken(&mut self, arm: &'static Arm, value: &Operand) -> Flow<Value> {
        let matches = self.test(&arm.pattern, value)?;
        self.bind(&arm.pattern, value)?;
        let Some(guard) = &arm.guard else { return Ok(matches) };
        let no = self.constant(Scalar::Bool, 0);
        let both = self.branch(matches, |this| this.expression(guard), |_| Ok(no.into()))?;
        Ok(self.as_number(&both)?.value)
    }

    /// rustc has seen that the arms cover every value, so the last needs no test.
    fn last_arm(&mut self, value: &Operand, arm: &'static Arm) -> Flow {
        self.bind(&arm.pattern, value)?;
        self.expression(&arm.body)
    }

    fn nested_match(&mut self, value: &Operand, arms: &'static [Arm]) -> Flow {
        match arms {
            [] => self.unsupported(),
            [last] => self.last_arm(value, last),
            [arm, rest @ ..] => {
                let is_taken = self.is_taken(arm, value)?;
                self.branch(
                    is_taken,
                    |this| this.expression(&arm.body),
                    |this| this.nested_match(value, rest),
                )
            }
        }
    }

    fn flat_match(&mut self, value: &Operand, arms: &'static [Arm]) -> Flow {
        // The source counts no scope here when it says where a `break` goes, so this one is not listed.
        let mut exit = Exit { label: self.code.begin_scope(), result: None, iteration: None };
        let mut run = |this: &mut Self| {
            let Some((last, others)) = arms.split_last() else { return this.unsupported() };
            for arm in others {
                let is_taken = this.is_taken(arm, value)?;
                this.when(is_taken, |this| {
                    let result = this.expression(&arm.body)?;
                    this.leave_through(&mut exit, &result)
                })?;
            }
            this.last_arm(value, last)
        };
        let result = run(self);
        self.end_exit(exit, result)
    }

    /// Runs code that `break` or `return` may leave early, with a value.
    pub(super) fn with_exit(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let label = self.code.begin_scope();
        self.exits.push(Exit { label, result: None, iteration: None });
        let result = body(self);
        let exit = self.exits.pop().expect("it was pushed above");
        self.end_exit(exit, result)
    }

    fn end_exit(&mut self, mut exit: Exit, mut result: Flow) -> Flow {
        if let (Ok(value), Some(_)) = (&result, &exit.result) {
            result = self.leave_through(&mut exit, &value.clone());
        }
        let value = match result {
            Ok(value) => Some(value),
            stopped => finishes(stopped).map(|_| None)?,
        };
        self.code.end_scope(exit.label);
        match exit.result {
            Some(place) => self.read(&place),
            None => value.ok_or(Stop::Left),
        }
    }

    /// Leaves the scope at this position of `exits`.
    pub(super) fn leave<T>(&mut self, position: usize, value: &Operand) -> Flow<T> {
        let Exit { label, ref mut result, .. } = self.exits[position];
        let mut exit = Exit { label, result: result.take(), iteration: None };
        let left = self.leave_through(&mut exit, value);
        self.exits[position].result = exit.result;
        left
    }

    fn leave_through<T>(&mut self, exit: &mut Exit, value: &Operand) -> Flow<T> {
        if value.numbers().is_none() {
            return self.refuse(CHOSEN_REFERENCE);
        }
        let place = exit.result.get_or_insert_with(|| self.allocate(value, Space::Thread));
        self.write(place, value)?;
        self.code.exit(exit.label);
        Err(Stop::Left)
    }
}
