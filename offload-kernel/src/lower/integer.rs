//! The methods of integers.

use super::operand::{Number, Operand, U32};
use super::state::{Flow, Lowering};
use crate::fault::BAD_LOGARITHM;
use crate::syntax::Operator;
use crate::value::Scalar;
use offload_ir::{Binary, Type, Unary, Value};

impl Lowering {
    pub(super) fn integer_method(
        &mut self,
        name: &str,
        a: Number,
        others: &[Number],
    ) -> Flow<Number> {
        let (zero, unsigned) = (self.constant(a.scalar, 0), a.scalar.unsigned());
        let bits = self.constant(U32, a.scalar.bits().into());
        Ok(match (name, others) {
            ("wrapping_add", &[b]) => self.operator(Operator::Add, a, b)?,
            ("wrapping_sub", &[b]) => self.operator(Operator::Sub, a, b)?,
            ("wrapping_mul", &[b]) => self.operator(Operator::Mul, a, b)?,
            ("wrapping_shl", &[by]) => self.operator(Operator::Shl, a, by)?,
            ("wrapping_shr", &[by]) => self.operator(Operator::Shr, a, by)?,
            ("wrapping_neg", []) => self.negate(a),
            ("saturating_add", &[b]) => self.saturating(Binary::Add, a, b),
            ("saturating_sub", &[b]) => self.saturating(Binary::Sub, a, b),
            ("abs_diff", &[b]) => self.distance(a, b),
            ("unsigned_abs", []) => self.distance(a, zero),
            ("abs", []) => {
                let distance = self.distance(a, zero);
                self.cast(distance, a.scalar)?
            }
            ("signum", []) => {
                let [up, down] = [(zero, a), (a, zero)].map(|(low, high)| {
                    let holds = self.exact(Binary::Less, low, high);
                    a.scalar.with(self.cast_bool(holds, a.scalar.held_as()))
                });
                self.wrapping(Binary::Sub, up, down)
            }
            ("pow", &[exponent]) => self.power(a, exponent)?,
            ("ilog2", []) => {
                let is_positive = self.exact(Binary::Less, zero, a);
                self.check(is_positive, BAD_LOGARITHM)?;
                let zeros = self.leading_zeros(a);
                U32.with(self.code.with_constant(Binary::Xor, zeros, (a.scalar.bits() - 1).into()))
            }
            ("div_ceil", &[b]) => self.divide_up(a, b)?,
            ("next_multiple_of", &[b]) => {
                let times = self.divide_up(a, b)?;
                self.wrapping(Binary::Mul, times, b)
            }
            ("div_euclid" | "rem_euclid", &[b]) => {
                let rest = self.divide(Binary::Rem, a, b)?;
                let is_negative = self.exact(Binary::Less, rest, zero);
                let (truncated, op, change) = match name {
                    "rem_euclid" => (rest, Binary::Add, "abs"),
                    _ => (self.divide(Binary::Div, a, b)?, Binary::Sub, "signum"),
                };
                let change = self.integer_method(change, b, &[])?;
                let corrected = self.wrapping(op, truncated, change);
                self.select(is_negative, corrected, truncated)
            }
            ("is_multiple_of", &[b]) => {
                let [a, b] = [a, b].map(|it| self.distance(it, zero).value);
                let divisor = self.code.with_constant(Binary::Max, b, 1);
                let rest = self.code.binary(Binary::Rem, a, divisor);
                let is_by_zero = self.code.with_constant(Binary::Equal, b, 0);
                let rest = self.code.select(is_by_zero, a, rest);
                Scalar::Bool.with(self.code.with_constant(Binary::Equal, rest, 0))
            }
            ("is_power_of_two", []) => {
                let (ones, is_positive) = (self.count_ones(a), self.exact(Binary::Less, zero, a));
                let is_single = self.code.with_constant(Binary::Equal, ones, 1);
                Scalar::Bool.with(self.code.binary(Binary::And, is_positive, is_single))
            }
            ("count_ones", []) => U32.with(self.count_ones(a)),
            ("count_zeros", []) => {
                let ones = U32.with(self.count_ones(a));
                self.wrapping(Binary::Sub, bits, ones)
            }
            ("leading_zeros", []) => U32.with(self.leading_zeros(a)),
            ("trailing_zeros", []) => {
                let reversed = self.reverse_bits(a);
                U32.with(self.leading_zeros(reversed))
            }
            ("reverse_bits", []) => self.reverse_bits(a),
            ("rotate_left" | "rotate_right", &[by]) => {
                let (all, rest) = (self.cast(a, unsigned)?, self.negate(by));
                let (left, right) = if name == "rotate_left" { (by, rest) } else { (rest, by) };
                let high = self.operator(Operator::Shl, all, left)?;
                let low = self.operator(Operator::Shr, all, right)?;
                self.wrapping(Binary::Or, a.scalar.with(high.value), low)
            }
            ("swap_bytes", []) => {
                let mut swapped = zero.value;
                for shift in (0..a.scalar.bits()).step_by(8) {
                    let byte = self.code.with_constant(Binary::ShiftRight, a.value, shift.into());
                    let byte = self.code.with_constant(Binary::And, byte, 0xff);
                    swapped = self.code.with_constant(Binary::ShiftLeft, swapped, 8);
                    swapped = self.code.binary(Binary::Or, swapped, byte);
                }
                self.wrap(a.scalar, swapped)
            }
            _ => return self.unsupported(),
        })
    }

    /// `a.abs_diff(b)`.
    fn distance(&mut self, a: Number, b: Number) -> Number {
        let [high, low] = [Binary::Max, Binary::Min].map(|op| self.exact(op, a, b));
        a.scalar.unsigned().with(self.code.binary(Binary::Sub, high, low))
    }

    fn saturating(&mut self, op: Binary, a: Number, b: Number) -> Number {
        let (zero, wrapped) = (self.constant(a.scalar, 0), self.wrapping(op, a, b));
        let [least, greatest] = a.scalar.extremes().map(|bits| self.constant(a.scalar, bits));
        // A result has wrapped if it lies on the wrong side of `a`.
        let (moves_up, [up, down]) = (op == Binary::Add, [greatest, least]);
        let (low, high) = if moves_up { (wrapped, a) } else { (a, wrapped) };
        let (went_back, is_negative) =
            (self.exact(Binary::Less, low, high), self.exact(Binary::Less, b, zero));
        let has_wrapped = self.code.binary(Binary::Xor, went_back, is_negative);
        let (forward, backward) = if moves_up { (up, down) } else { (down, up) };
        let limit = self.select(is_negative, backward, forward);
        self.select(has_wrapped, limit, wrapped)
    }

    /// `a.div_ceil(b)`.
    pub(super) fn divide_up(&mut self, a: Number, b: Number) -> Flow<Number> {
        let (quotient, rest) = (self.divide(Binary::Div, a, b)?, self.divide(Binary::Rem, a, b)?);
        let zero = self.constant(a.scalar, 0);
        let [rest_sign, divisor_sign] = [rest, b].map(|it| self.exact(Binary::Less, it, zero));
        let signs_differ = self.code.binary(Binary::Xor, rest_sign, divisor_sign);
        let signs_agree = self.code.unary(Unary::Not, signs_differ);
        let is_inexact = self.exact(Binary::NotEqual, rest, zero);
        let rounds_up = self.code.binary(Binary::And, is_inexact, signs_agree);
        let extra = a.scalar.with(self.cast_bool(rounds_up, a.scalar.held_as()));
        Ok(self.wrapping(Binary::Add, quotient, extra))
    }

    fn power(&mut self, base: Number, exponent: Number) -> Flow<Number> {
        let one = self.constant(base.scalar, 1);
        let [result, square] = [one, base].map(|start| {
            let variable = self.code.variable(base.scalar.held_as());
            self.code.set(variable, start.value);
            variable
        });
        let digits = self.count(64 - self.code.at_most(exponent.value).leading_zeros() as usize);
        let digit = |this: &mut Self, position: Value| {
            let position = this.low_half(position);
            let shifted = this.code.binary(Binary::ShiftRight, exponent.value, position);
            let bit = this.code.with_constant(Binary::And, shifted, 1);
            let is_set = this.code.with_constant(Binary::NotEqual, bit, 0);
            let [so_far, factor] = [result, square].map(|variable| this.code.get(variable));
            let product = this.code.binary(Binary::Mul, so_far, factor);
            let (kept, next) = (
                this.code.select(is_set, product, so_far),
                this.code.binary(Binary::Mul, factor, factor),
            );
            this.code.set(result, kept);
            this.code.set(square, next);
            Ok(Operand::unit())
        };
        self.repeat(digits, self.known(exponent.value).is_some(), digit)?;
        let result = self.code.get(result);
        Ok(self.wrap(base.scalar, result))
    }

    /// The integer's own bits as `I32`s, the high word first.
    pub(super) fn words(&mut self, a: Number) -> Vec<Value> {
        if a.scalar.bits() < 64 {
            return vec![self.wrap(a.scalar.unsigned(), a.value).value];
        }
        let high = self.code.with_constant(Binary::ShiftRight, a.value, 32);
        vec![self.low_half(high), self.low_half(a.value)]
    }

    fn count_ones(&mut self, a: Number) -> Value {
        let mut total = self.code.constant(Type::I32, 0);
        for word in self.words(a) {
            let ones = self.code.unary(Unary::CountOnes, word);
            total = self.code.binary(Binary::Add, total, ones);
        }
        total
    }

    fn leading_zeros(&mut self, a: Number) -> Value {
        let words = self.words(a);
        let first = self.code.unary(Unary::LeadingZeros, words[0]);
        let [high, low] = words[..] else {
            return self.code.with_constant(Binary::Sub, first, (32 - a.scalar.bits()).into());
        };
        let second = self.code.unary(Unary::LeadingZeros, low);
        let both = self.code.with_constant(Binary::Add, second, 32);
        let is_high_empty = self.code.with_constant(Binary::Equal, high, 0);
        self.code.select(is_high_empty, both, first)
    }

    fn reverse_bits(&mut self, a: Number) -> Number {
        let words = self.words(a);
        let first = self.code.unary(Unary::ReverseBits, words[0]);
        let [_, low] = words[..] else {
            let own =
                self.code.with_constant(Binary::ShiftRight, first, (32 - a.scalar.bits()).into());
            return self.wrap(a.scalar, own);
        };
        let second = self.code.unary(Unary::ReverseBits, low);
        a.scalar.with(self.join_words(second, first))
    }

    /// The `I64` of two `I32`s.
    pub(super) fn join_words(&mut self, high: Value, low: Value) -> Value {
        let [high, low] = [high, low].map(|word| self.widen_index(word));
        let high = self.code.with_constant(Binary::ShiftLeft, high, 32);
        self.code.binary(Binary::Or, high, low)
    }
}
