//! Putting a barrier wherever a block's threads would otherwise race between two steps.
//!
//! Outside steps all threads run alike, so they reach every barrier together. A thread whose check
//! fails leaves only its step. At the next barrier it tells the others, and the whole block stops
//! before it can act on what that thread left unwritten.

use super::state::{BODY, FAULT, ScopeNote};
use crate::{
    Access, Array, ArrayId, Binary, Expr, Kernel, Label, Parameter, Place, Space, Statement, Type,
    Value, Variable,
};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    Array(u32),
    Buffer(u32),
}

/// What some thread may have done since the last barrier.
#[derive(Clone, Default, PartialEq)]
struct Effects {
    reads: BTreeSet<Memory>,
    writes: BTreeSet<Memory>,
    may_fail: bool,
}

impl Effects {
    fn of(kernel: &Kernel, statement: &Statement) -> Self {
        let mut effects = Self::default();
        Statement::walk(std::slice::from_ref(statement), &mut |inner| {
            effects.may_fail |= matches!(inner, Statement::Set(FAULT, _));
            let Some(memory) = kernel.place_of(inner).and_then(|it| shared(kernel, it)) else {
                return;
            };
            match *inner {
                Statement::Let(value) if matches!(kernel.expr(value), Expr::Load(..)) => {
                    effects.reads.insert(memory)
                }
                _ => effects.writes.insert(memory),
            };
        });
        effects
    }

    fn add(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.may_fail |= other.may_fail;
    }

    fn races_with(&self, later: &Self) -> bool {
        !self.writes.is_disjoint(&later.reads)
            || !self.writes.is_disjoint(&later.writes)
            || !self.reads.is_disjoint(&later.writes)
    }

    fn touches_buffers(&self) -> bool {
        self.reads.iter().chain(&self.writes).any(|memory| matches!(memory, Memory::Buffer(_)))
    }
}

/// The memory of a place, if another thread of the block could write it.
fn shared(kernel: &Kernel, place: Place) -> Option<Memory> {
    match place {
        Place::Element { array, .. } => (kernel.arrays[array.0 as usize].space == Space::Block)
            .then_some(Memory::Array(array.0)),
        Place::Buffer(address) => match kernel.parameters[address.buffer as usize] {
            Parameter::Buffer { is_written: true, .. } => Some(Memory::Buffer(address.buffer)),
            _ => None,
        },
    }
}

/// A barrier that goes before a statement.
#[derive(Clone, Copy)]
struct Needed {
    orders_buffers: bool,
    follows_checks: bool,
}

/// Follows the code outside steps. Its statements are known by their number in the order of the text.
struct Analysis<'a> {
    kernel: &'a Kernel,
    scopes: &'a [ScopeNote],
    next: usize,
    barriers: Vec<Option<Needed>>,
    /// What is pending at the exits of each enclosing scope.
    exits: Vec<(Label, Effects)>,
}

impl Analysis<'_> {
    fn list(&mut self, statements: &[Statement], pending: &mut Effects) {
        for statement in statements {
            let number = self.next;
            self.next += 1;
            match statement {
                Statement::If(_, then, otherwise) => {
                    let mut other = pending.clone();
                    self.list(then, pending);
                    self.list(otherwise, &mut other);
                    pending.add(&other);
                }
                Statement::Scope(label, body) if !self.scopes[label.0 as usize].is_step => {
                    self.exits.push((*label, Effects::default()));
                    self.list(body, pending);
                    pending.add(&self.exits.pop().expect("it was pushed above").1);
                }
                Statement::Loop(body) => loop {
                    // What one iteration leaves pending is pending in the next.
                    let mut after = pending.clone();
                    self.next = number + 1;
                    self.list(body, &mut after);
                    after.add(pending);
                    if after == *pending {
                        break *pending = Effects::default();
                    }
                    *pending = after;
                },
                Statement::Exit(label) => {
                    let scope = self.exits.iter_mut().rfind(|(open, _)| open == label);
                    scope.expect("an exit lies within its scope").1.add(&std::mem::take(pending));
                }
                // All threads fail such a check together, so it needs no telling.
                Statement::Set(..) => {}
                _ => self.access(number, &Effects::of(self.kernel, statement), pending),
            }
        }
    }

    fn access(&mut self, number: usize, effects: &Effects, pending: &mut Effects) {
        self.barriers.resize(self.barriers.len().max(number + 1), None);
        let barrier = &mut self.barriers[number];
        if barrier.is_some() || pending.races_with(effects) {
            let needed =
                barrier.get_or_insert(Needed { orders_buffers: false, follows_checks: false });
            needed.orders_buffers |= pending.touches_buffers();
            needed.follows_checks |= pending.may_fail;
            *pending = Effects::default();
        }
        pending.add(effects);
    }
}

/// How a failing thread tells its block: it writes the count of barriers so far to a word. A plain
/// flag would not do, as a slow thread could see it one barrier early, and leave the others waiting.
#[derive(Clone, Copy)]
struct Alarm {
    word: Place,
    /// It is odd, so that it differs from the word's first zero even once it has wrapped.
    count: Variable,
}

struct Insertion<'a> {
    kernel: &'a mut Kernel,
    scopes: &'a [ScopeNote],
    barriers: std::vec::IntoIter<Option<Needed>>,
    votes: bool,
    alarm: Option<Alarm>,
}

impl Insertion<'_> {
    /// Visits the statements in the order that the analysis numbered them.
    fn list(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match self.barriers.next().flatten() {
                Some(Needed { orders_buffers, follows_checks: false }) => {
                    statements.push(Statement::Barrier { orders_buffers });
                }
                Some(_) if self.votes => self.vote_to_stop(statements),
                Some(needed) => self.stop_after_a_fault(needed.orders_buffers, statements),
                None => {}
            }
            match &mut statement {
                Statement::If(_, then, otherwise) => {
                    self.list(then);
                    self.list(otherwise);
                }
                Statement::Scope(label, _) if self.scopes[label.0 as usize].is_step => {}
                Statement::Scope(_, body) | Statement::Loop(body) => self.list(body),
                _ => {}
            }
            statements.push(statement);
        }
    }

    fn value(&mut self, ty: Type, expr: Expr, list: &mut Vec<Statement>) -> Value {
        let value = Value(self.kernel.values.len() as u32);
        self.kernel.values.push((ty, expr));
        if !matches!(expr, Expr::Constant(_)) {
            list.push(Statement::Let(value));
        }
        value
    }

    fn vote_to_stop(&mut self, list: &mut Vec<Statement>) {
        let zero = self.value(Type::I32, Expr::Constant(0), list);
        let fault = self.value(Type::I32, Expr::Get(FAULT), list);
        let failed = self.value(Type::Bool, Expr::Binary(Binary::NotEqual, fault, zero), list);
        let stops = self.value(Type::Bool, Expr::AnyInBlock(failed), list);
        list.push(Statement::If(stops, vec![Statement::Exit(BODY)], vec![]));
    }

    fn stop_after_a_fault(&mut self, orders_buffers: bool, list: &mut Vec<Statement>) {
        let [zero, two] = [0, 2].map(|bits| self.value(Type::I32, Expr::Constant(bits), list));
        let Kernel { arrays, variables, .. } = self.kernel;
        let Alarm { word, count } = *self.alarm.get_or_insert_with(|| {
            let array = ArrayId(arrays.len() as u32);
            let count = Variable(variables.len() as u32);
            arrays.push(Array { space: Space::Block, element: Type::I32, len: 1 });
            variables.push(Type::I32);
            Alarm { word: Place::Element { array, index: zero, offset: 0 }, count }
        });
        let before = self.value(Type::I32, Expr::Get(count), list);
        let now = self.value(Type::I32, Expr::Binary(Binary::Add, before, two), list);
        list.push(Statement::Set(count, now));
        let fault = self.value(Type::I32, Expr::Get(FAULT), list);
        let failed = self.value(Type::Bool, Expr::Binary(Binary::NotEqual, fault, zero), list);
        list.push(Statement::If(failed, vec![Statement::Store(word, now, Access::Atomic)], vec![]));
        list.push(Statement::Barrier { orders_buffers });
        let heard = self.value(Type::I32, Expr::Load(word, Access::Atomic), list);
        let stops = self.value(Type::Bool, Expr::Binary(Binary::Equal, heard, now), list);
        list.push(Statement::If(stops, vec![Statement::Exit(BODY)], vec![]));
    }
}

pub(super) fn insert(kernel: &mut Kernel, scopes: &[ScopeNote], votes: bool) {
    let mut body = std::mem::take(&mut kernel.body);
    let is_own = |statement: &&mut Statement| matches!(statement, Statement::Scope(BODY, _));
    if let Some(Statement::Scope(_, own)) = body.iter_mut().find(is_own) {
        let exits = vec![(BODY, Effects::default())];
        let mut analysis = Analysis { kernel, scopes, next: 0, barriers: Vec::new(), exits };
        analysis.list(own, &mut Effects::default());
        let barriers = analysis.barriers.into_iter();
        let mut insertion = Insertion { kernel, scopes, barriers, votes, alarm: None };
        insertion.list(own);
        if let Some(Alarm { word, count }) = insertion.alarm {
            let one = insertion.value(Type::I32, Expr::Constant(1), own);
            let start = [
                Statement::Set(count, one),
                Statement::Store(word, word.index(), Access::Atomic),
                Statement::Barrier { orders_buffers: false },
            ];
            own.splice(..0, start);
        }
    }
    kernel.body = body;
}
