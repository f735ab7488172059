//! Making values, each in its simplest form.
//!
//! A constant term moves to the outside of a sum, where an address takes it as an offset. The steps
//! of an unrolled loop then share the rest.

use super::facts::{bound, opposite};
use super::state::Builder;
use crate::constants::{self, mask};
use crate::{Binary, Conversion, Expr, Type, Unary, Value};

fn is_commutative(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Add | Mul | And | Or | Xor | Equal | NotEqual)
}

/// Whether the expression has a meaning only once its operands have passed a check.
pub(super) fn needs_check(builder: &Builder, expr: Expr) -> bool {
    use Binary::*;
    let Expr::Binary(Div | DivSigned | Rem | RemSigned, _, divisor) = expr else { return false };
    let ty = builder.kernel.type_of(divisor);
    !ty.is_float() && builder.kernel.constant(divisor).is_none_or(|it| it == 0 || it == mask(ty))
}

impl Builder {
    fn pure(&mut self, ty: Type, expr: Expr) -> Value {
        let at_most = bound(ty, expr, |it| self.always_at_most(it), |it| self.kernel.constant(it));
        let depth =
            if needs_check(self, expr) { self.frames.len() - 1 } else { self.outside_loops(expr) };
        self.share(depth, ty, expr, at_most)
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = self.kernel.type_of(a);
        if let Some(bits) = self.kernel.constant(a) {
            return self.constant(ty, constants::unary(op, ty, bits));
        }
        match (op, self.kernel.expr(a)) {
            (Unary::Not, Expr::Unary(Unary::Not, inner)) => inner,
            (Unary::Not, Expr::Binary(compared, x, y))
                if !self.kernel.type_of(x).is_float()
                    && let Some(other) = opposite(compared) =>
            {
                self.binary(other, y, x)
            }
            _ => self.pure(ty, Expr::Unary(op, a)),
        }
    }

    /// An operation on a value and a constant of its type, or a shift by a constant.
    pub fn with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        use Binary::*;
        let is_shift = matches!(op, ShiftLeft | ShiftRight | ShiftRightSigned);
        let b = self.constant(if is_shift { Type::I32 } else { self.kernel.type_of(a) }, bits);
        self.binary(op, a, b)
    }

    /// An operation on two values.
    pub fn binary(&mut self, op: Binary, mut a: Value, mut b: Value) -> Value {
        let ty = self.kernel.type_of(a);
        let result = if op.is_comparison() { Type::Bool } else { ty };
        let rank = |value| (self.kernel.constant(value).is_some(), value);
        if is_commutative(op) && rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        if let (Some(a), Some(b)) = (self.kernel.constant(a), self.kernel.constant(b))
            && let Some(bits) = constants::binary(op, ty, a, b)
        {
            return self.constant(result, bits);
        }
        let simpler = match self.kernel.constant(b) {
            _ if op.is_comparison() => self.simplify_comparison(op, a, b),
            _ if ty.is_float() => None,
            Some(bits) => self.simplify_with_constant(op, a, bits),
            None => self.simplify_sum(op, a, b),
        };
        simpler.unwrap_or_else(|| self.pure(result, Expr::Binary(op, a, b)))
    }

    /// The value as a sum of another and a constant.
    pub(super) fn terms(&self, value: Value) -> (Value, u64) {
        match self.kernel.values[value.0 as usize] {
            (Type::I32 | Type::I64, Expr::Binary(Binary::Add, rest, term)) => {
                self.kernel.constant(term).map_or((value, 0), |term| (rest, term))
            }
            _ => (value, 0),
        }
    }

    /// Like `terms`, if the sum cannot wrap.
    pub(super) fn exact_terms(&self, value: Value) -> (Value, u64) {
        let (rest, term) = self.terms(value);
        let room = mask(self.kernel.type_of(value)) - term;
        if self.always_at_most(rest) <= room { (rest, term) } else { (value, 0) }
    }

    fn simplify_sum(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if op == Binary::Sub && a == b {
            return Some(self.constant(self.kernel.type_of(a), 0));
        }
        let ((a, first), (b, second)) = (self.terms(a), self.terms(b));
        let term = match op {
            Binary::Add if first | second != 0 => first.wrapping_add(second),
            Binary::Sub if first | second != 0 => first.wrapping_sub(second),
            Binary::Add => return self.regroup(a, b).or_else(|| self.regroup(b, a)),
            _ => return None,
        };
        let rest = self.binary(op, a, b);
        Some(self.with_constant(Binary::Add, rest, term))
    }

    /// Adds `other` to one of the terms of `sum` first, if that addition can leave a loop.
    fn regroup(&mut self, sum: Value, other: Value) -> Option<Value> {
        let Expr::Binary(Binary::Add, a, b) = self.kernel.expr(sum) else { return None };
        let depth = |term| self.outside_loops(Expr::Binary(Binary::Add, term, other));
        let (steady, varying) = if depth(a) < depth(b) { (a, b) } else { (b, a) };
        if depth(steady) >= depth(varying) {
            return None;
        }
        let outer = self.binary(Binary::Add, steady, other);
        Some(self.binary(Binary::Add, varying, outer))
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Value, bits: u64) -> Option<Value> {
        use Binary::*;
        let ty = self.kernel.type_of(a);
        let (rest, term) = self.terms(a);
        let is_low_mask = bits & bits.wrapping_add(1) == 0;
        Some(match (op, bits) {
            (Add | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, 0) | (Mul, 1) => a,
            (Mul | And, 0) => self.constant(ty, 0),
            (Or, _) if bits == mask(ty) => self.constant(ty, bits),
            (Sub, _) => self.with_constant(Add, a, bits.wrapping_neg()),
            (Add, _) if term != 0 => self.with_constant(Add, rest, term.wrapping_add(bits)),
            (Mul, _) if term != 0 => {
                let product = self.with_constant(Mul, rest, bits);
                self.with_constant(Add, product, term.wrapping_mul(bits))
            }
            (Div, _) if bits.is_power_of_two() => {
                self.with_constant(ShiftRight, a, bits.ilog2().into())
            }
            (Rem, _) if bits.is_power_of_two() => self.with_constant(And, a, bits - 1),
            (And, _) if is_low_mask && self.always_at_most(a) <= bits => a,
            (And, _) if is_low_mask && term != 0 && term & bits == 0 => {
                self.with_constant(And, rest, bits)
            }
            (Min, _) if self.always_at_most(a) <= bits => a,
            (ShiftRight, _) if self.always_at_most(a).unbounded_shr(bits as u32) == 0 => {
                self.constant(ty, 0)
            }
            (ShiftRight, _) => {
                let (rest, term) = self.exact_terms(a);
                if term == 0 || u64::from(term.trailing_zeros()) < bits {
                    return None;
                }
                let shifted = self.with_constant(ShiftRight, rest, bits);
                self.with_constant(Add, shifted, term >> bits)
            }
            _ => return None,
        })
    }

    fn simplify_comparison(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.compare(op, a, b) {
            return Some(self.boolean(truth));
        }
        let is_narrow = |it| self.always_at_most(it) <= u32::MAX.into() && self.narrows(it, 3);
        let is_unsigned = !matches!(op, Binary::LessSigned | Binary::LessOrEqualSigned);
        if self.kernel.type_of(a) == Type::I64 && is_unsigned && is_narrow(a) && is_narrow(b) {
            let [a, b] = [a, b].map(|it| self.convert(Conversion::Truncate, Type::I32, it));
            return Some(self.binary(op, a, b));
        }
        None
    }

    /// Whether the low half of an `I64` can be had without computing the rest.
    fn narrows(&self, value: Value, depth: u32) -> bool {
        use Binary::*;
        match self.kernel.expr(value) {
            Expr::Constant(_) => true,
            Expr::Convert(Conversion::ZeroExtend | Conversion::SignExtend, _) => true,
            Expr::Binary(Add | Sub | Mul | And | Or | Xor, a, b) if depth > 0 => {
                self.narrows(a, depth - 1) && self.narrows(b, depth - 1)
            }
            _ => false,
        }
    }

    /// `a * b + c`.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.kernel.type_of(a);
        match [a, b, c].map(|it| self.kernel.constant(it)) {
            [Some(a), Some(b), Some(c)] => self.constant(ty, constants::mul_add(ty, [a, b, c])),
            _ => self.pure(ty, Expr::MulAdd(a, b, c)),
        }
    }

    /// One of two values.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.kernel.type_of(then);
        let constants = [then, otherwise].map(|it| self.kernel.constant(it));
        match (self.truth(condition), ty, constants) {
            (Some(false), ..) => otherwise,
            (Some(true), ..) => then,
            _ if then == otherwise => then,
            (_, Type::Bool, [_, Some(0)]) => self.binary(Binary::And, condition, then),
            (_, Type::Bool, [Some(1), _]) => self.binary(Binary::Or, condition, otherwise),
            _ => self.pure(ty, Expr::Select(condition, then, otherwise)),
        }
    }

    /// The value in another type.
    pub fn convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Value {
        use Conversion::*;
        let (from, expr) = self.kernel.values[a.0 as usize];
        if from == to {
            return a;
        }
        let folded = |bits| constants::convert(conversion, from, to, bits);
        if let Some(bits) = self.kernel.constant(a).and_then(folded) {
            return self.constant(to, bits);
        }
        match (conversion, expr) {
            (Bits, Expr::Convert(Bits, inner)) => inner,
            (Truncate, Expr::Convert(ZeroExtend | SignExtend, inner)) => inner,
            (Truncate, Expr::Binary(op, x, y)) if self.narrows(a, 3) || self.terms(a).1 != 0 => {
                let [x, y] = [x, y].map(|it| self.convert(Truncate, to, it));
                self.binary(op, x, y)
            }
            (SignExtend, _) if self.always_at_most(a) <= i32::MAX as u64 => {
                self.convert(ZeroExtend, to, a)
            }
            (ZeroExtend, _) if self.exact_terms(a).1 != 0 => {
                let (rest, term) = self.exact_terms(a);
                let wide = self.convert(ZeroExtend, to, rest);
                self.with_constant(Binary::Add, wide, term)
            }
            (UnsignedToFloat, Expr::Convert(ZeroExtend, inner)) => {
                self.convert(UnsignedToFloat, to, inner)
            }
            _ => self.pure(to, Expr::Convert(conversion, a)),
        }
    }
}
