//! Operators and casts, with the meaning that they have on the CPU.

use super::operand::{Number, Operand};
use super::state::{Flow, Lowering};
use crate::definition::{Definition, Describe};
use crate::fault::BAD_DIVISOR;
use crate::maths::{double, half, single};
use crate::number::{round_to_odd, signed_to_odd, unsigned_to_odd};
use crate::syntax::Operator;
use crate::value::Scalar;
use offload_ir::{Binary, Conversion, Type, Unary, Value};

/// The operation of this signedness.
pub(super) fn for_sign(scalar: Scalar, op: Binary) -> Binary {
    match op {
        _ if !scalar.is_signed() => op,
        Binary::Div => Binary::DivSigned,
        Binary::Rem => Binary::RemSigned,
        Binary::Min => Binary::MinSigned,
        Binary::Max => Binary::MaxSigned,
        Binary::ShiftRight => Binary::ShiftRightSigned,
        Binary::Less => Binary::LessSigned,
        Binary::LessOrEqual => Binary::LessOrEqualSigned,
        _ => op,
    }
}

impl Lowering {
    /// The integer of this type with the low bits of `value`.
    pub(super) fn wrap(&mut self, scalar: Scalar, value: Value) -> Number {
        let [_, greatest] = scalar.extremes();
        scalar.with(match scalar {
            Scalar::Signed(8 | 16) if self.code.always_at_most(value) <= greatest => value,
            Scalar::Signed(bits @ (8 | 16)) => {
                let unused = u64::from(32 - bits);
                let raised = self.code.with_constant(Binary::ShiftLeft, value, unused);
                self.code.with_constant(Binary::ShiftRightSigned, raised, unused)
            }
            Scalar::Unsigned(8 | 16) => self.code.with_constant(Binary::And, value, greatest),
            _ => value,
        })
    }

    /// An operation whose result needs no wrapping, in the signedness of its operands.
    pub(super) fn exact(&mut self, op: Binary, a: Number, b: Number) -> Value {
        self.code.binary(for_sign(a.scalar, op), a.value, b.value)
    }

    pub(super) fn wrapping(&mut self, op: Binary, a: Number, b: Number) -> Number {
        let result = self.exact(op, a, b);
        self.wrap(a.scalar, result)
    }

    pub(super) fn select(&mut self, condition: Value, then: Number, otherwise: Number) -> Number {
        then.scalar.with(self.code.select(condition, then.value, otherwise.value))
    }

    pub(super) fn operator(&mut self, operator: Operator, a: Number, b: Number) -> Flow<Number> {
        if a.scalar.is_half() {
            let (wide_a, wide_b) = (self.cast(a, Scalar::F32)?, self.cast(b, Scalar::F32)?);
            let result = self.operator(operator, wide_a, wide_b)?;
            return if result.scalar == Scalar::Bool {
                Ok(result)
            } else {
                self.cast(result, a.scalar)
            };
        }
        Ok(match operator {
            Operator::Add => self.wrapping(Binary::Add, a, b),
            Operator::Sub => self.wrapping(Binary::Sub, a, b),
            Operator::Mul => self.wrapping(Binary::Mul, a, b),
            Operator::Div if a.scalar.is_float() => self.wrapping(Binary::Div, a, b),
            Operator::Rem if a.scalar == Scalar::F32 => {
                self.library(single::rem::describe, &[a, b])?
            }
            Operator::Rem if a.scalar == Scalar::F64 => {
                self.library(double::rem::describe, &[a, b])?
            }
            Operator::Div => self.divide(Binary::Div, a, b)?,
            Operator::Rem => self.divide(Binary::Rem, a, b)?,
            Operator::And => a.scalar.with(self.exact(Binary::And, a, b)),
            Operator::Or => a.scalar.with(self.exact(Binary::Or, a, b)),
            Operator::Xor => a.scalar.with(self.exact(Binary::Xor, a, b)),
            Operator::Shl => {
                let by = self.shift_amount(a.scalar, b.value);
                self.wrapping(Binary::ShiftLeft, a, by)
            }
            Operator::Shr => {
                let by = self.shift_amount(a.scalar, b.value);
                a.scalar.with(self.exact(Binary::ShiftRight, a, by))
            }
            Operator::Eq => self.comparison(Binary::Equal, a, b),
            Operator::Ne => self.comparison(Binary::NotEqual, a, b),
            Operator::Lt => self.comparison(Binary::Less, a, b),
            Operator::Le => self.comparison(Binary::LessOrEqual, a, b),
            Operator::Gt => self.comparison(Binary::Less, b, a),
            Operator::Ge => self.comparison(Binary::LessOrEqual, b, a),
        })
    }

    pub(super) fn shift_amount(&mut self, shifted: Scalar, by: Value) -> Number {
        let by = self.low_half(by);
        Scalar::Unsigned(32).with(self.code.with_constant(
            Binary::And,
            by,
            (shifted.bits() - 1).into(),
        ))
    }

    fn comparison(&mut self, op: Binary, a: Number, b: Number) -> Number {
        let [a, b] = [a, b].map(|number| match number.scalar {
            Scalar::Bool => Scalar::Unsigned(32).with(self.cast_bool(number.value, Type::I32)),
            _ => number,
        });
        Scalar::Bool.with(self.exact(op, a, b))
    }

    /// The quotient or the remainder of integers.
    pub(super) fn divide(&mut self, op: Binary, a: Number, b: Number) -> Flow<Number> {
        let mut is_allowed = self.code.with_constant(Binary::NotEqual, b.value, 0);
        if a.scalar.is_signed() {
            let dividend =
                self.code.with_constant(Binary::NotEqual, a.value, a.scalar.extremes()[0]);
            let divisor = self.code.with_constant(Binary::NotEqual, b.value, u64::MAX);
            let fits = self.code.binary(Binary::Or, dividend, divisor);
            is_allowed = self.code.binary(Binary::And, is_allowed, fits);
        }
        self.check(is_allowed, BAD_DIVISOR)?;
        // Dividing 64 bits takes a GPU many times as long.
        let is_narrow = |it: Number| self.code.at_most(it.value) <= u32::MAX.into();
        if a.scalar.bits() == 64 && is_narrow(a) && is_narrow(b) {
            let [narrow_a, narrow_b] = [a, b].map(|it| self.low_half(it.value));
            let result = self.code.binary(op, narrow_a, narrow_b);
            return Ok(a.scalar.with(self.widen_index(result)));
        }
        Ok(a.scalar.with(self.exact(op, a, b)))
    }

    pub(super) fn negate(&mut self, a: Number) -> Number {
        match a.scalar {
            Scalar::F16 | Scalar::Bf16 => {
                a.scalar.with(self.code.with_constant(Binary::Xor, a.value, 0x8000))
            }
            Scalar::F32 | Scalar::F64 => a.scalar.with(self.code.unary(Unary::Negate, a.value)),
            _ => {
                let zero = self.constant(a.scalar, 0);
                self.wrapping(Binary::Sub, zero, a)
            }
        }
    }

    pub(super) fn not(&mut self, a: Number) -> Number {
        let flipped = self.code.unary(Unary::Not, a.value);
        if a.scalar.is_signed() { a.scalar.with(flipped) } else { self.wrap(a.scalar, flipped) }
    }

    /// Calls a function of the language's own on numbers.
    pub(super) fn library(
        &mut self,
        describe: fn() -> Definition,
        operands: &[Number],
    ) -> Flow<Number> {
        let definition = self.helper(describe);
        match self.call_function(&definition, operands.iter().map(|it| (*it).into()).collect())? {
            Operand::Number(result) => Ok(result),
            _ => self.unsupported(),
        }
    }

    /// The same bits in another type of their size.
    pub(super) fn reinterpret(&mut self, a: Number, to: Scalar) -> Number {
        let value = self.code.convert(Conversion::Bits, to.held_as(), a.value);
        if a.scalar.is_half() { to.with(value) } else { self.wrap(to, value) }
    }

    pub(super) fn cast_bool(&mut self, truth: Value, to: Type) -> Value {
        let [one, zero] = [1, 0].map(|bits| self.code.constant(to, bits));
        self.code.select(truth, one, zero)
    }

    /// `a as to`.
    pub(super) fn cast(&mut self, a: Number, to: Scalar) -> Flow<Number> {
        use Scalar::*;
        let convert = |this: &mut Self, how| to.with(this.code.convert(how, to.held_as(), a.value));
        let is_native = self.options.converts_halves;
        let between = match (a.scalar, to) {
            _ if a.scalar == to => return Ok(a),
            (F16, F32) if is_native => return Ok(convert(self, Conversion::FromHalf)),
            (F32, F16) if is_native => return Ok(convert(self, Conversion::ToHalf)),
            (F16 | Bf16, F32) => {
                let widen = if a.scalar == F16 {
                    half::f16_to_f32::describe
                } else {
                    half::bf16_to_f32::describe
                };
                return self.library(widen, &[Unsigned(16).with(a.value)]);
            }
            (F32, F16 | Bf16) => {
                let narrow = if to == F16 {
                    half::f32_to_f16::describe
                } else {
                    half::f32_to_bf16::describe
                };
                return Ok(to.with(self.library(narrow, &[a])?.value));
            }
            (F64, F16 | Bf16) => self.library(round_to_odd::describe, &[a])?,
            (Unsigned(32 | 64), Bf16) => {
                let wide = self.cast(a, Unsigned(64))?;
                self.library(unsigned_to_odd::describe, &[wide])?
            }
            (Signed(32 | 64), Bf16) => {
                let wide = self.cast(a, Signed(64))?;
                self.library(signed_to_odd::describe, &[wide])?
            }
            (Bool, _) => Unsigned(8).with(self.cast_bool(a.value, Type::I32)),
            (F16 | Bf16, _) | (_, F16 | Bf16) => self.cast(a, F32)?,
            (F32 | F64, F32 | F64) => return Ok(convert(self, Conversion::Float)),
            (F32 | F64, _) => return Ok(self.saturate(a, to)),
            (Signed(_), F32 | F64) => return Ok(convert(self, Conversion::SignedToFloat)),
            (_, F32 | F64) => return Ok(convert(self, Conversion::UnsignedToFloat)),
            (from, _) => {
                let resized = match (from, to.bits()) {
                    (_, ..64) => convert(self, Conversion::Truncate),
                    (Signed(_), _) => convert(self, Conversion::SignExtend),
                    _ => convert(self, Conversion::ZeroExtend),
                };
                return Ok(self.wrap(to, resized.value));
            }
        };
        self.cast(between, to)
    }

    /// The `f32` or `f64` nearest to `value`.
    pub(super) fn float(&mut self, scalar: Scalar, value: f64) -> Number {
        let bits =
            if scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.constant(scalar, bits)
    }

    /// A float as an integer: the nearest in range, and zero for NaN.
    fn saturate(&mut self, a: Number, to: Scalar) -> Number {
        let how =
            if to.is_signed() { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
        let within = to.with(self.code.convert(how, to.held_as(), a.value));
        let [least, greatest] = to.extremes().map(|bits| self.constant(to, bits));
        let past = f64::from(to.bits() - u32::from(to.is_signed())).exp2();
        let [low, high] =
            [if to.is_signed() { -past } else { 0.0 }, past].map(|it| self.float(a.scalar, it));
        let is_high = self.exact(Binary::LessOrEqual, high, a);
        let capped = self.select(is_high, greatest, within);
        let is_above_low = self.exact(Binary::Less, low, a);
        let result = self.select(is_above_low, capped, least);
        if to.is_signed() {
            let (is_number, zero) = (self.exact(Binary::Equal, a, a), self.constant(to, 0));
            return self.select(is_number, result, zero);
        }
        // The bound must hold everywhere, and the bare conversion is shared with wider casts.
        if result == within {
            return self.wrap(to, result.value);
        }
        self.code.limit(result.value, to.extremes()[1]);
        result
    }

    /// The lesser or the greater of two numbers.
    pub(super) fn extreme(&mut self, op: Binary, a: Number, b: Number) -> Flow<Number> {
        if !a.scalar.is_half() {
            return Ok(a.scalar.with(self.exact(op, a, b)));
        }
        let (wide_a, wide_b) = (self.cast(a, Scalar::F32)?, self.cast(b, Scalar::F32)?);
        let result = self.extreme(op, wide_a, wide_b)?;
        self.cast(result, a.scalar)
    }
}
