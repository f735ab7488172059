//! Lays a kernel out as steps that nest, and whose only jump leaves the innermost loop.
//!
//! An `Exit` to a scope outside that loop is a `break`. Any other just ends its branch, and what it
//! skips goes in the opposite branch. Where that is not enough, it raises its scope's flag, which
//! guards what it skips.
//!
//! The other ways to leave a construct are avoided, for Mesa's sake. It nests all that follows a
//! `return`, a `continue` or a `switch`'s `break` one level deeper, and lavapipe goes wrong past about
//! 80 levels. And a loop that runs once uses up lavapipe's budget of iterations like any other.

use super::patterns::{broadcast, defined_by, split_at_test};
use crate::{Kernel, Label, Statement, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many branches one list may leave open around its later statements.
const MOST_OPEN_IN_A_LIST: u32 = 8;

/// From this depth on, a list leaves only one open.
const DEEP: u32 = 24;

pub(super) enum Step<'a> {
    /// One that holds no others, and is no `Exit`.
    Plain(&'a Statement),
    If(Condition),
    Else,
    EndIf,
    Loop,
    EndLoop,
    Break,
    /// Sets the scope's flag, which tells whether the thread is on its way out of that scope.
    Flag(Label, bool),
}

pub(super) enum Condition {
    /// The value is this.
    Is(Value, bool),
    /// Whether any of these scopes' flags is raised is this.
    Leaving(Vec<Label>, bool),
}

#[derive(Default)]
pub(super) struct Structure<'a> {
    pub(super) steps: Vec<Step<'a>>,
    /// The scopes whose flags are read. The others need none.
    pub(super) flagged: FxHashSet<Label>,
    /// The values that are defined twice, or used after the branch that defines them, and so need a variable.
    pub(super) spilled: FxHashSet<Value>,
}

/// The ways in which a thread can get to the end of some steps.
#[derive(Default)]
struct Outcome {
    /// It can have run them all.
    completes: bool,
    /// It can be on its way out of one of these scopes.
    leaving: Vec<Label>,
}

struct Planner<'a> {
    kernel: &'a Kernel,
    structure: Structure<'a>,
    /// How many loops each scope is in.
    loops_around: FxHashMap<Label, usize>,
    /// For each open loop, the scopes that its breaks lead out of.
    breaks: Vec<Vec<Label>>,
    /// The values whose branch was closed before the end of their list.
    hidden: FxHashSet<Value>,
}

fn add_new(labels: &mut Vec<Label>, more: &[Label]) {
    for label in more {
        if !labels.contains(label) {
            labels.push(*label);
        }
    }
}

impl<'a> Structure<'a> {
    pub(super) fn of(kernel: &'a Kernel) -> Self {
        let mut planner = Planner {
            kernel,
            structure: Self { steps: Vec::with_capacity(kernel.values.len()), ..Self::default() },
            loops_around: FxHashMap::default(),
            breaks: Vec::new(),
            hidden: FxHashSet::default(),
        };
        planner.list(&kernel.body, 0);
        planner.structure
    }
}

impl<'a> Planner<'a> {
    fn push(&mut self, step: Step<'a>) {
        self.structure.steps.push(step);
    }

    fn close(&mut self, branches: u32) {
        (0..branches).for_each(|_| self.push(Step::EndIf));
    }

    fn test_flags(&mut self, labels: Vec<Label>, is_leaving: bool) {
        self.structure.flagged.extend(&labels);
        self.push(Step::If(Condition::Leaving(labels, is_leaving)));
    }

    fn list(&mut self, statements: &'a [Statement], depth: u32) -> Outcome {
        let mut whole = Outcome { completes: true, leaving: Vec::new() };
        // The branches that stay open for the rest of the list, and the first statement in them.
        let (mut open, mut first_inside) = (0, 0);
        let mut position = 0;
        while let Some(statement) = statements.get(position) {
            self.note_uses(statement);
            let (outcome, can_stay_open) = self.statement(statement, depth + open);
            add_new(&mut whole.leaving, &outcome.leaving);
            whole.completes = outcome.completes;
            position += 1;
            let rest = &statements[position..];
            if !outcome.completes || rest.is_empty() {
                break;
            }
            let may_leave = !outcome.leaving.is_empty();
            let is_too_deep = open == MOST_OPEN_IN_A_LIST || open > 0 && depth + open >= DEEP;
            let unguarded = if depth == 0 && open > 0 { broadcast(self.kernel, rest) } else { &[] };
            if may_leave && is_too_deep || !unguarded.is_empty() {
                self.close(open);
                self.hidden.extend(defined_by(&statements[first_inside..position]));
                self.structure.steps.extend(unguarded.iter().map(Step::Plain));
                position += unguarded.len();
                self.test_flags(whole.leaving.clone(), false);
                (open, first_inside) = (1, position);
            } else if may_leave {
                if can_stay_open {
                    self.structure.steps.pop();
                } else {
                    self.test_flags(outcome.leaving, false);
                }
                if open == 0 {
                    first_inside = position;
                }
                open += 1;
            }
        }
        self.close(open);
        whole
    }

    /// Also tells whether the last step is the `EndIf` of a branch that a thread gets to the end of
    /// exactly if it completes the statement.
    fn statement(&mut self, statement: &'a Statement, depth: u32) -> (Outcome, bool) {
        let outcome = match statement {
            Statement::If(condition, then, otherwise) => {
                return self.branch(*condition, then, otherwise, depth + 1);
            }
            Statement::Scope(label, body) => self.scope(*label, body, depth),
            Statement::Loop(body) => match split_at_test(body) {
                Some((test, rest)) => self.rotate(test, rest, depth),
                None => self.repeat(body, &[], depth + 1),
            },
            Statement::Exit(label) => {
                self.push(Step::Flag(*label, true));
                if self.is_outside_loop(*label) {
                    self.leave_loop(&[*label]);
                    Outcome::default()
                } else {
                    Outcome { completes: false, leaving: vec![*label] }
                }
            }
            _ => {
                self.push(Step::Plain(statement));
                Outcome { completes: true, leaving: Vec::new() }
            }
        };
        (outcome, false)
    }

    fn branch(
        &mut self,
        condition: Value,
        then: &'a [Statement],
        otherwise: &'a [Statement],
        depth: u32,
    ) -> (Outcome, bool) {
        let start = self.structure.steps.len();
        self.push(Step::If(Condition::Is(condition, true)));
        let mut first = self.list(then, depth);
        let middle = self.structure.steps.len();
        let mut second = self.list(otherwise, depth);
        let steps = &mut self.structure.steps;
        // Only the second branch can stay open, so one that always leaves goes first.
        if first.completes && !second.completes {
            steps[start] = Step::If(Condition::Is(condition, false));
            let length = steps.len() - middle;
            steps[start + 1..].rotate_right(length);
            steps.insert(start + 1 + length, Step::Else);
            std::mem::swap(&mut first, &mut second);
        } else {
            steps.insert(middle, Step::Else);
        }
        steps.push(Step::EndIf);
        let can_stay_open = !first.completes && second.leaving.is_empty();
        add_new(&mut first.leaving, &second.leaving);
        (Outcome { completes: second.completes, leaving: first.leaving }, can_stay_open)
    }

    fn scope(&mut self, label: Label, body: &'a [Statement], depth: u32) -> Outcome {
        self.loops_around.insert(label, self.breaks.len());
        self.push(Step::Flag(label, false));
        let mut outcome = self.list(body, depth);
        outcome.completes |= outcome.leaving.contains(&label);
        outcome.leaving.retain(|other| *other != label);
        outcome
    }

    /// Runs a loop's test once before it, and then at the end of each iteration. Otherwise lavapipe
    /// goes through the whole body once more, after all its threads have left.
    fn rotate(&mut self, test: &'a [Statement], rest: &'a [Statement], depth: u32) -> Outcome {
        self.structure.spilled.extend(defined_by(test));
        let mut leaving = self.list(test, depth).leaving;
        // The loop goes in the test's second branch.
        self.structure.steps.pop();
        add_new(&mut leaving, &self.repeat(rest, test, depth + 2).leaving);
        self.push(Step::EndIf);
        Outcome { completes: false, leaving }
    }

    /// A loop over one list and then another.
    fn repeat(&mut self, body: &'a [Statement], end: &'a [Statement], depth: u32) -> Outcome {
        self.breaks.push(Vec::new());
        self.push(Step::Loop);
        if self.list(body, depth).completes {
            self.list(end, depth);
        }
        self.push(Step::EndLoop);
        let breaks = self.breaks.pop().unwrap_or_default();
        let (far, near): (Vec<_>, Vec<_>) =
            breaks.into_iter().partition(|label| self.is_outside_loop(*label));
        if !far.is_empty() && near.is_empty() {
            self.leave_loop(&far);
        } else if !far.is_empty() {
            self.test_flags(far.clone(), true);
            self.leave_loop(&far);
            self.push(Step::EndIf);
        }
        Outcome { completes: false, leaving: near }
    }

    fn is_outside_loop(&self, label: Label) -> bool {
        self.loops_around[&label] < self.breaks.len()
    }

    fn leave_loop(&mut self, towards: &[Label]) {
        if let Some(breaks) = self.breaks.last_mut() {
            add_new(breaks, towards);
        }
        self.push(Step::Break);
    }

    fn note_uses(&mut self, statement: &Statement) {
        if self.hidden.is_empty() {
            return;
        }
        let note = |value: Value| {
            if self.hidden.contains(&value) {
                self.structure.spilled.insert(value);
            }
        };
        match *statement {
            Statement::Let(value) => self.kernel.expr(value).operands().for_each(note),
            Statement::Set(_, value) | Statement::If(value, ..) => {
                [value].into_iter().for_each(note)
            }
            Statement::Store(place, value, _) => [place.index(), value].into_iter().for_each(note),
            _ => {}
        }
    }
}
