//! The runs of statements that are laid out in a way of their own.

use crate::{Expr, Kernel, Place, Statement, Value};

/// The most values of a loop's test that is written out twice.
const LONGEST_TEST: usize = 12;

pub(super) fn defined_by(statements: &[Statement]) -> impl Iterator<Item = Value> {
    statements.iter().filter_map(|statement| match statement {
        Statement::Let(value) => Some(*value),
        _ => None,
    })
}

/// Splits a loop's body after a short test that only decides whether to leave, if more follows that.
pub(super) fn split_at_test(body: &[Statement]) -> Option<(&[Statement], &[Statement])> {
    let lets = body.iter().take_while(|it| matches!(it, Statement::Let(_))).count();
    let (Statement::If(_, then, otherwise), [_, ..]) = body[lets..].split_first()? else {
        return None;
    };
    let only_leaves = matches!((&then[..], &otherwise[..]), ([Statement::Exit(_)], []));
    (only_leaves && lets <= LONGEST_TEST).then(|| body.split_at(lets + 1))
}

/// The barrier that these statements start with, and the reads of fixed elements of block memory
/// that follow it, if there are any. That is how a reduction ends.
///
/// They can go unguarded: threads leave across a barrier only all together, and the reads are
/// harmless then. Outside all branches lavapipe makes each read once, and not for each thread.
pub(super) fn broadcast<'a>(kernel: &Kernel, statements: &'a [Statement]) -> &'a [Statement] {
    let [Statement::Barrier { .. }, later @ ..] = statements else { return &[] };
    let is_fixed = |statement: &&Statement| match statement {
        Statement::Let(value) => match kernel.expr(*value) {
            Expr::Load(Place::Element { index, .. }, _) => kernel.constant(index).is_some(),
            _ => false,
        },
        _ => false,
    };
    match later.iter().take_while(is_fixed).count() {
        0 => &[],
        reads => &statements[..=reads],
    }
}
