//! Joins the checks of a run of statements into one branch, before the first of them.
//!
//! That saves branches, and lets the loads between the checks be in flight together. Nothing that
//! lies between has an effect, so a thread that fails a later check may as well skip it all.

use super::instruction::{Condition, Operand};
use super::selector::Selector;
use crate::{Access, Expr, Kernel, Statement, Type, Value};

/// Each keeps a predicate until the branch, and a GPU has seven.
const MOST_JOINED: usize = 6;
/// How many statements ahead checks are looked for.
const WINDOW: usize = 64;
/// How many operations deep a condition is computed early.
const SEARCH_DEPTH: u32 = 6;

/// The condition under which a check fails, and the statements that then run.
pub(super) fn as_check<'a>(
    kernel: &Kernel,
    statement: &'a Statement,
) -> Option<(Value, &'a [Statement])> {
    let Statement::If(fails, then, otherwise) = statement else { return None };
    match (&then[..], &otherwise[..]) {
        ([Statement::Set(_, code), Statement::Exit(_)], []) => {
            kernel.constant(*code).map(|_| (*fails, &then[..]))
        }
        _ => None,
    }
}

impl Selector<'_> {
    /// Takes the check that `statements` start with and those that can join it. Gives the position
    /// of the last.
    pub(super) fn join_checks(&mut self, statements: &[Statement]) -> usize {
        // Each predicate says whether its own check or an earlier one has failed.
        let (mut checks, mut last) = (Vec::<(Condition, &[Statement])>::new(), 0);
        for (at, statement) in statements.iter().enumerate().take(WINDOW) {
            match (statement, as_check(self.kernel, statement)) {
                (_, Some((fails, then)))
                    if checks.len() < MOST_JOINED && self.is_computable(fails, SEARCH_DEPTH) =>
                {
                    self.define_early(fails);
                    let earlier = checks.last().map(|(earlier, _)| *earlier);
                    checks.push((self.either(fails, earlier), then));
                    last = at;
                }
                (Statement::Let(value), _) if !has_effect(self.kernel.expr(*value)) => {}
                _ => break,
            }
        }
        let (any, otherwise) = checks.pop().expect("the first statement is a check");
        self.out_of_line(any, |this| {
            for (has_failed, then) in checks {
                let next = this.new_label();
                this.branch(Some(!has_failed), next);
                this.list(then);
                this.place(next);
            }
            this.list(otherwise);
        });
        last
    }

    /// Whether a value needs no load or variable that is still to come.
    fn is_computable(&self, value: Value, depth: u32) -> bool {
        match self.kernel.expr(value) {
            _ if self.depths[value.0 as usize].is_some() => true,
            Expr::Get(_) | Expr::Load(..) => false,
            expr => depth > 0 && expr.operands().all(|it| self.is_computable(it, depth - 1)),
        }
    }

    fn define_early(&mut self, value: Value) {
        if self.depths[value.0 as usize].is_none() {
            self.kernel.expr(value).operands().for_each(|operand| self.define_early(operand));
            self.define(value);
        }
    }

    fn either(&mut self, value: Value, other: Option<Condition>) -> Condition {
        let Some(other) = other else { return self.condition(value) };
        let register = self.temporary(Type::Bool);
        match self.absorbable(value) {
            Some(Expr::Binary(comparison, a, b)) if comparison.is_comparison() => {
                self.compare(register, comparison, [a, b], Some(("or", other)));
            }
            _ => {
                self.copy(register, self.operand(value));
                self.copy(register, Operand::Constant(Type::Bool, 1)).guard = Some(other);
            }
        }
        Condition { register, is_negated: false }
    }
}

fn has_effect(expr: Expr) -> bool {
    match expr {
        Expr::Load(_, access) => access != Access::Plain,
        _ => matches!(expr, Expr::Atomic(..) | Expr::CompareExchange(..) | Expr::AnyInBlock(_)),
    }
}
