//! Removing the values that nothing uses, and the writes to variables that nothing reads.

use super::state::FAULT;
use crate::{Expr, Kernel, Label, Statement, Value, Variable};

/// The variables that may be read before they are set again.
#[derive(Clone)]
struct Live(Vec<u64>);

impl Live {
    fn insert(&mut self, Variable(index): Variable) {
        self.0[index as usize / 64] |= 1 << (index % 64);
    }

    /// Says whether it was there.
    fn remove(&mut self, Variable(index): Variable) -> bool {
        let (word, bit) = (&mut self.0[index as usize / 64], 1 << (index % 64));
        let was_there = *word & bit != 0;
        *word &= !bit;
        was_there
    }
}

struct Sweep<'a> {
    kernel: &'a Kernel,
    is_used: Vec<bool>,
    /// What is live after each enclosing scope.
    scopes: Vec<(Label, Live)>,
    open_loops: u32,
    has_dropped_a_read_in_a_loop: bool,
}

pub(super) fn remove(kernel: &mut Kernel) {
    let mut body = std::mem::take(&mut kernel.body);
    // All reads in a loop count at first, so the writes for one that is dropped need a second sweep.
    for _ in 0..2 {
        let mut sweep = Sweep {
            kernel,
            is_used: vec![false; kernel.values.len()],
            scopes: Vec::new(),
            open_loops: 0,
            has_dropped_a_read_in_a_loop: false,
        };
        sweep.list(&mut body, &mut Live(vec![0; kernel.variables.len().div_ceil(64)]));
        if !sweep.has_dropped_a_read_in_a_loop {
            break;
        }
    }
    kernel.body = body;
}

impl Sweep<'_> {
    /// Goes backwards, so that `live` is first what is live after the list, and then before it.
    fn list(&mut self, statements: &mut Vec<Statement>, live: &mut Live) {
        statements.reverse();
        statements.retain_mut(|statement| self.is_needed(statement, live));
        statements.reverse();
    }

    fn mark(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.is_used[value.0 as usize] = true;
        }
    }

    fn is_needed(&mut self, statement: &mut Statement, live: &mut Live) -> bool {
        match statement {
            Statement::Let(value) => {
                let expr = self.kernel.expr(*value);
                let has_effect = matches!(expr, Expr::Atomic(..) | Expr::CompareExchange(..));
                if !has_effect && !self.is_used[value.0 as usize] {
                    self.has_dropped_a_read_in_a_loop |=
                        self.open_loops > 0 && matches!(expr, Expr::Get(_));
                    return false;
                }
                self.mark(expr.operands());
                if let Expr::Get(variable) = expr {
                    live.insert(variable);
                }
            }
            Statement::Set(variable, value) => {
                if !live.remove(*variable) {
                    return false;
                } else if *variable == FAULT {
                    // The barriers that come later read it, so one fault does not hide an earlier one.
                    live.insert(FAULT);
                }
                self.mark([*value]);
            }
            Statement::Store(place, value, _) => self.mark([place.index(), *value]),
            Statement::If(condition, then, otherwise) => {
                let mut other = live.clone();
                self.list(then, live);
                self.list(otherwise, &mut other);
                live.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
                if then.is_empty() && otherwise.is_empty() {
                    return false;
                }
                self.mark([*condition]);
            }
            Statement::Scope(label, body) => {
                self.scopes.push((*label, live.clone()));
                self.list(body, live);
                self.scopes.pop();
                return !body.is_empty();
            }
            Statement::Loop(body) => {
                // The next iteration may read whatever the loop reads, or leave for any scope.
                Statement::walk(body, &mut |inner| match *inner {
                    Statement::Let(value) if let Expr::Get(it) = self.kernel.expr(value) => {
                        live.insert(it);
                    }
                    Statement::Exit(label) if let Some(after) = self.after(label) => {
                        live.0.iter_mut().zip(&after.0).for_each(|(word, other)| *word |= other);
                    }
                    _ => {}
                });
                self.open_loops += 1;
                self.list(body, live);
                self.open_loops -= 1;
            }
            Statement::Exit(label) => {
                live.clone_from(self.after(*label).expect("an exit lies within its scope"));
            }
            Statement::Barrier { .. } | Statement::Fence => {}
        }
        true
    }

    fn after(&self, label: Label) -> Option<&Live> {
        self.scopes.iter().rfind(|(open, _)| *open == label).map(|(_, live)| live)
    }
}
