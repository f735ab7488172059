//! How much code an expression is likely to make, which decides whether a loop of it is unrolled.

use super::float::maths_function;
use super::loops::{MAX_UNROLLED, MAX_UNROLLED_WEIGHT};
use super::state::Lowering;
use crate::definition::{Definition, Entry};
use crate::syntax::{Expr, Sequence};
use crate::value::Scalar;

/// Too much to unroll.
const HEAVY: u64 = MAX_UNROLLED_WEIGHT;
const MATHS: u64 = 300;
/// A closure's code is not known where it is called.
const CLOSURE: u64 = 100;
/// Helpers that call each other this deeply are not followed.
const MAX_DEPTH: u32 = 6;

impl Lowering {
    /// About the number of its nodes, with helpers inlined and inner loops unrolled.
    pub(super) fn weight(&mut self, expression: &Expr) -> u64 {
        let definition = self.definition();
        self.weigh(expression, &definition, 0)
    }

    fn weigh(&mut self, expression: &Expr, within: &Definition, depth: u32) -> u64 {
        let mut sum = |parts: &mut dyn Iterator<Item = &Expr>| {
            parts.map(|part| self.weigh(part, within, depth)).sum::<u64>()
        };
        let own = match *expression {
            Expr::Constant(_) | Expr::Variable(_) | Expr::Discard => 0,
            Expr::Continue(_) | Expr::Fail(..) => 0,
            Expr::Tuple(list) | Expr::Array(list) | Expr::Block(list) => sum(&mut list.iter()),
            Expr::Record(_, fields, _) => sum(&mut fields.iter().map(|(_, value)| value)),
            Expr::Field(a, _) | Expr::Slice(a, ..) | Expr::Borrow(a, _) | Expr::Deref(a) => {
                sum(&mut [a].into_iter())
            }
            Expr::Negate(a) | Expr::Not(a) | Expr::Cast(a, _) | Expr::FromBits(a, _) => {
                sum(&mut [a].into_iter())
            }
            Expr::Let(_, a, _) | Expr::Labelled(a) | Expr::Closure(_, a) | Expr::Repeat(a, ..) => {
                sum(&mut [a].into_iter())
            }
            Expr::Break(_, a) | Expr::Return(a) => sum(&mut [a].into_iter()),
            Expr::Index(a, b, _) | Expr::And(a, b) | Expr::Or(a, b) | Expr::Assign(a, b, _) => {
                sum(&mut [a, b].into_iter())
            }
            Expr::Binary(_, a, b, _) | Expr::Update(_, a, b, _) => sum(&mut [a, b].into_iter()),
            Expr::If(a, b, c, _) => sum(&mut [a, b, c].into_iter()),
            Expr::Match(value, arms, _) => {
                sum(&mut arms.iter().map(|arm| &arm.body).chain([value]))
            }
            Expr::CallClosure(_, arguments, _) => CLOSURE + sum(&mut arguments.iter()),
            // Each copy of a step would have block memory of its own.
            Expr::Method { arguments, result, .. }
                if result.is_some()
                    || arguments.iter().any(|it| matches!(it, Expr::Closure(..))) =>
            {
                HEAVY
            }
            Expr::Method { name, receiver, arguments, .. } => {
                let call = maths_function(name, Scalar::F32).map_or(0, |_| MATHS);
                call + sum(&mut arguments.iter().chain([receiver]))
            }
            Expr::Call(entry, arguments, _) => {
                let arguments = sum(&mut arguments.iter());
                match within.entries[entry] {
                    Entry::Function(describe) if depth < MAX_DEPTH => {
                        let helper = self.helper(describe);
                        arguments + self.weigh(&helper.syntax.body, &helper, depth + 1)
                    }
                    _ => HEAVY,
                }
            }
            Expr::For(_, sequence, body, _) => match iterations(sequence, within) {
                Some(count @ ..=MAX_UNROLLED) => count * sum(&mut [body].into_iter()),
                _ => HEAVY / 8 + sum(&mut [body].into_iter()),
            },
            // Beside a loop that stays, unrolling the one around it gains little.
            Expr::Loop(_, body, _) => HEAVY / 8 + sum(&mut [body].into_iter()),
        };
        (own + 1).min(HEAVY)
    }
}

/// How often a loop runs, if its bounds are plain constants. An array is taken to be short.
fn iterations(sequence: &Sequence, within: &Definition) -> Option<u64> {
    let constant = |bound: &Expr| match *bound {
        Expr::Constant(entry) if let Entry::Constant(_, bits) = &within.entries[entry] => {
            bits.first().copied()
        }
        _ => None,
    };
    match *sequence {
        Sequence::Range(start, end, _) => Some(constant(end)?.wrapping_sub(constant(start)?)),
        Sequence::Elements(_) => Some(8),
        Sequence::StepBy(inner, by, _) => iterations(inner, within)?.checked_div(constant(by)?),
        Sequence::Reverse(inner) | Sequence::Enumerate(inner) | Sequence::Zip(inner, _) => {
            iterations(inner, within)
        }
    }
}
