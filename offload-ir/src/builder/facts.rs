//! What is known of values: how large an integer can be, and which conditions hold here.

use super::state::{Builder, Condition, Learned};
use crate::constants::mask;
use crate::{Binary, Conversion, Expr, Type, Unary, Value};

/// How many operations deep a bound that holds only here is followed.
const DEPTH: u32 = 4;

/// The comparison of integers that is true when this one is false. Its operands are swapped.
pub(super) fn opposite(op: Binary) -> Option<Binary> {
    Some(match op {
        Binary::Equal => Binary::NotEqual,
        Binary::NotEqual => Binary::Equal,
        Binary::Less => Binary::LessOrEqual,
        Binary::LessOrEqual => Binary::Less,
        Binary::LessSigned => Binary::LessOrEqualSigned,
        Binary::LessOrEqualSigned => Binary::LessSigned,
        _ => return None,
    })
}

/// The most that `expr` can be as an unsigned integer, from the most that its operands can be.
pub(super) fn bound(
    ty: Type,
    expr: Expr,
    of: impl Fn(Value) -> u64,
    constant: impl Fn(Value) -> Option<u64>,
) -> u64 {
    let known = match expr {
        _ if ty.is_float() => None,
        Expr::Binary(op, a, b) => match op {
            Binary::Add => of(a).checked_add(of(b)),
            Binary::Mul => of(a).checked_mul(of(b)),
            Binary::Div => Some(of(a) / constant(b).unwrap_or(1).max(1)),
            Binary::Rem => Some(of(a).min(of(b).saturating_sub(1))),
            Binary::And | Binary::Min => Some(of(a).min(of(b))),
            Binary::Max => Some(of(a).max(of(b))),
            Binary::Or | Binary::Xor => {
                Some(u64::MAX.unbounded_shr((of(a) | of(b)).leading_zeros()))
            }
            Binary::ShiftLeft => of(a).checked_mul(1 << of(b).min(63)),
            Binary::ShiftRight => Some(of(a) >> constant(b).unwrap_or(0).min(63)),
            _ => None,
        },
        Expr::Select(_, a, b) => Some(of(a).max(of(b))),
        Expr::Convert(Conversion::ZeroExtend | Conversion::Truncate, a) => Some(of(a)),
        Expr::Convert(Conversion::ToHalf, _) => Some(0xffff),
        Expr::Unary(Unary::CountOnes | Unary::LeadingZeros, _) => Some(32),
        _ => None,
    };
    known.unwrap_or(u64::MAX).min(mask(ty))
}

impl Builder {
    /// The most that an integer can be here, read as unsigned.
    pub fn at_most(&self, value: Value) -> u64 {
        self.bound_here(value, DEPTH)
    }

    /// The most that an integer can be anywhere, read as unsigned.
    pub fn always_at_most(&self, value: Value) -> u64 {
        self.notes[value.0 as usize].always_at_most
    }

    /// Promises that an integer is never more than `most`.
    pub fn limit(&mut self, value: Value, most: u64) {
        let note = &mut self.notes[value.0 as usize];
        note.always_at_most = note.always_at_most.min(most);
        note.at_most = note.at_most.min(most);
    }

    fn bound_here(&self, value: Value, depth: u32) -> u64 {
        let own = self.notes[value.0 as usize].at_most;
        let (ty, expr) = self.kernel.values[value.0 as usize];
        if depth == 0 {
            return own;
        }
        own.min(bound(ty, expr, |it| self.bound_here(it, depth - 1), |it| self.kernel.constant(it)))
    }

    /// Whether a `Bool` is known to be true or false here.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        match self.kernel.expr(condition) {
            Expr::Constant(bits) => Some(bits != 0),
            Expr::Binary(op, a, b) if op.is_comparison() => self.compare(op, a, b),
            Expr::Unary(Unary::Not, inner) => self.truth(inner).map(|truth| !truth),
            _ => self.truths.get(&Condition::Value(condition)).copied(),
        }
    }

    pub(super) fn compare(&self, op: Binary, a: Value, b: Value) -> Option<bool> {
        if let Some(known) = self.truths.get(&Condition::Comparison(op, a, b)) {
            return Some(*known);
        }
        if self.kernel.type_of(a).is_float() {
            return None;
        }
        let least = |value| self.kernel.constant(value).unwrap_or(0);
        let is_below = |a, b| least(b) > 0 && self.at_most(a) < least(b);
        match op {
            Binary::Less if is_below(a, b) => Some(true),
            Binary::Less if a == b || least(a) >= self.at_most(b) => Some(false),
            Binary::LessOrEqual => self.compare(Binary::Less, b, a).map(|truth| !truth),
            Binary::Equal | Binary::NotEqual if is_below(a, b) => Some(op == Binary::NotEqual),
            _ => None,
        }
    }

    /// Promises that a `Bool` has this truth for the rest of the open list.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        match self.kernel.expr(condition) {
            Expr::Constant(_) => {}
            Expr::Unary(Unary::Not, inner) => self.assume(inner, !truth),
            Expr::Binary(op, a, b) if op.is_comparison() => self.assume_comparison(op, a, b, truth),
            expr => {
                self.learn(Condition::Value(condition), truth);
                if let (Expr::Binary(Binary::And, a, b), true)
                | (Expr::Binary(Binary::Or, a, b), false) = (expr, truth)
                {
                    self.assume(a, truth);
                    self.assume(b, truth);
                }
            }
        }
    }

    fn assume_comparison(&mut self, op: Binary, a: Value, b: Value, truth: bool) {
        self.learn(Condition::Comparison(op, a, b), truth);
        let Some(other) = opposite(op).filter(|_| !self.kernel.type_of(a).is_float()) else {
            return;
        };
        let is_symmetric = matches!(op, Binary::Equal | Binary::NotEqual);
        let (first, second) = if is_symmetric { (a, b) } else { (b, a) };
        self.learn(Condition::Comparison(other, first, second), !truth);
        let (holds, low, high) = if truth { (op, a, b) } else { (other, first, second) };
        if let (Binary::Less, (rest, 1..)) = (holds, self.exact_terms(low)) {
            self.learn(Condition::Comparison(Binary::Less, rest, high), true);
        }
        let most = match holds {
            Binary::Less => self.at_most(high).saturating_sub(1),
            Binary::LessOrEqual | Binary::Equal => self.at_most(high),
            _ => return,
        };
        let note = &mut self.notes[low.0 as usize];
        if most < note.at_most && self.kernel.constant(low).is_none() {
            self.learned.push(Learned::Bound(low, note.at_most));
            note.at_most = most;
        }
    }

    fn learn(&mut self, condition: Condition, truth: bool) {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.truths.entry(condition) {
            entry.insert(truth);
            self.learned.push(Learned::Truth(condition));
        }
    }

    /// Forgets all but the first `kept` things that were learned.
    pub(super) fn forget(&mut self, kept: usize) {
        for learned in self.learned.drain(kept..).rev() {
            match learned {
                Learned::Truth(condition) => _ = self.truths.remove(&condition),
                Learned::Bound(value, before) => self.notes[value.0 as usize].at_most = before,
            }
        }
    }
}
