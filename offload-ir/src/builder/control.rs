//! Branches, scopes, loops, steps and checks. Each `begin_` call is followed by its `end_` call.

use super::simplify::needs_check;
use super::state::{BODY, Builder, FAULT, Frame, ScopeNote};
use crate::{Access, Expr, Label, Place, Space, Statement, Type, Unary, Value};
use std::ops::Range;

/// Up to this many operations in both arms cost less than a branch.
const MAX_SPECULATED: usize = 10;

/// One side of a branch that has not been [joined](Builder::join) yet.
#[derive(Debug, Default)]
#[must_use]
pub struct Arm {
    statements: Vec<Statement>,
    writes: Range<usize>,
}

impl Builder {
    fn close(&mut self) -> Frame {
        let frame = self.frames.pop().expect("a list is open");
        self.forget(frame.learned);
        frame
    }

    /// Starts the code that runs if `condition` has this truth.
    pub fn begin_arm(&mut self, condition: Value, truth: bool) {
        self.open();
        self.assume(condition, truth);
    }

    /// Ends that code, and keeps it for one of the calls below.
    pub fn end_arm(&mut self) -> Arm {
        let frame = self.close();
        let writes = frame.writes..self.writes.len();
        self.undo_writes(writes.clone());
        Arm { statements: frame.statements, writes }
    }

    /// Branches to one of two arms that both go on. For each pair of values, of which the first is
    /// the first arm's, it gives the one of the arm that ran.
    pub fn join(
        &mut self,
        condition: Value,
        [mut then, mut otherwise]: [Arm; 2],
        results: &[[Value; 2]],
    ) -> Vec<Value> {
        let both = || then.statements.iter().chain(&otherwise.statements);
        if both().count() <= MAX_SPECULATED && both().all(|it| self.is_harmless(it)) {
            self.splice(then.statements);
            self.splice(otherwise.statements);
            return results.iter().map(|&[a, b]| self.select(condition, a, b)).collect();
        }
        let mut variables = Vec::new();
        for &[a, b] in results {
            let variable = self.variable(self.kernel.type_of(a));
            then.statements.push(Statement::Store(variable, a, Access::Plain));
            otherwise.statements.push(Statement::Store(variable, b, Access::Plain));
            variables.push((variable, self.always_at_most(a).max(self.always_at_most(b))));
        }
        self.forget_writes(then.writes);
        self.forget_writes(otherwise.writes);
        self.push(Statement::If(condition, then.statements, otherwise.statements));
        let read = |(variable, most)| {
            let value = self.get(variable);
            self.limit(value, most);
            value
        };
        variables.into_iter().map(read).collect()
    }

    /// Runs an arm that never goes on, if `condition` has this truth. What follows is the other arm.
    pub fn leave_if(&mut self, condition: Value, truth: bool, leaving: Arm) {
        let test = if truth { condition } else { self.unary(Unary::Not, condition) };
        self.push(Statement::If(test, leaving.statements, Vec::new()));
        self.assume(condition, !truth);
    }

    /// Runs an arm here, since the other has been left.
    pub fn go_on_with(&mut self, arm: Arm) {
        self.forget_writes(arm.writes);
        self.splice(arm.statements);
    }

    /// Whether a statement may run although its arm was not taken.
    fn is_harmless(&self, statement: &Statement) -> bool {
        let Statement::Let(value) = *statement else { return false };
        match self.kernel.expr(value) {
            Expr::Load(Place::Element { array, index, .. }, _) => {
                self.kernel.arrays[array.0 as usize].space == Space::Thread
                    && self.kernel.constant(index).is_some()
            }
            Expr::Load(..) | Expr::Atomic(..) | Expr::CompareExchange(..) => false,
            expr => !needs_check(self, expr),
        }
    }

    /// Starts a scope.
    pub fn begin_scope(&mut self) -> Label {
        self.scopes.push(ScopeNote::default());
        self.open();
        Label(self.scopes.len() as u32 - 1)
    }

    /// Ends it, and says whether anything leaves it. If only its last statement does, or none, its
    /// values stay visible.
    pub fn end_scope(&mut self, label: Label) -> bool {
        let exits = self.scopes[label.0 as usize].exits;
        let last = self.top().statements.pop_if(|last| *last == Statement::Exit(label));
        if exits == u32::from(last.is_some()) {
            let frame = self.frames.pop().expect("a scope is open");
            self.splice(frame.statements);
        } else {
            self.close_scope(label);
        }
        exits > 0
    }

    fn close_scope(&mut self, label: Label) {
        let frame = self.close();
        self.forget_writes(frame.writes..self.writes.len());
        self.push(Statement::Scope(label, frame.statements));
    }

    /// Leaves a scope. Nothing more may be added to the open list.
    pub fn exit(&mut self, label: Label) {
        self.scopes[label.0 as usize].exits += 1;
        self.push(Statement::Exit(label));
    }

    /// Leaves a scope if `condition` has this truth.
    pub fn exit_if(&mut self, condition: Value, truth: bool, label: Label) {
        if self.truth(condition) != Some(!truth) {
            self.begin_arm(condition, truth);
            self.exit(label);
            let arm = self.end_arm();
            self.leave_if(condition, truth, arm);
        }
    }

    /// Starts a loop's body.
    pub fn begin_loop(&mut self) {
        self.open();
        let body = self.top();
        body.innermost_loop = Some(body.id);
    }

    /// Ends it. Nothing more may be added to the open list.
    pub fn end_loop(&mut self) {
        let frame = self.close();
        self.forget_writes(frame.writes..self.writes.len());
        self.push(Statement::Loop(frame.statements));
    }

    /// Starts code in which the block's threads go their own ways. They do not race within it, and
    /// it has no step of its own.
    pub fn begin_step(&mut self) {
        self.guard = self.begin_scope();
        self.scopes[self.guard.0 as usize].is_step = true;
    }

    /// Ends it. A thread whose check has failed goes on from here, as far as the next barrier.
    pub fn end_step(&mut self) {
        let label = std::mem::replace(&mut self.guard, BODY);
        self.close_scope(label);
    }

    /// Whether a step has begun and not ended.
    pub fn is_in_step(&self) -> bool {
        self.guard != BODY
    }

    /// Stops the thread with a fault of this number, which is not zero, unless `condition` is true.
    pub fn check(&mut self, condition: Value, fault: u32) {
        self.begin_arm(condition, false);
        self.fail(fault);
        let arm = self.end_arm();
        self.leave_if(condition, false, arm);
    }

    /// Stops the thread with a fault. Nothing more may be added to the open list.
    pub fn fail(&mut self, fault: u32) {
        let number = self.constant(Type::I32, fault.into());
        self.push(Statement::Set(FAULT, number));
        self.exit(self.guard);
    }

    /// Ends the kernel's own code, and gives the thread's fault or zero. What is added after this
    /// runs in every thread, and gets no barrier.
    pub fn end_body(&mut self) -> Value {
        let none = self.constant(Type::I32, 0);
        self.frames[0].statements.push(Statement::Set(FAULT, none));
        self.close_scope(BODY);
        self.evaluate(Type::I32, Expr::Get(FAULT))
    }
}
