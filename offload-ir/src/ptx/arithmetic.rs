//! Selects the instructions for operations on values.
//!
//! Each operation on floats names its rounding, which keeps the driver from fusing it with another.

use super::instruction::{Condition, Operand, Register, signed, unsigned, untyped};
use super::selector::Selector;
use crate::{Binary, Conversion, Expr, Type, Unary, Value};

/// The operands of a multiplication of integers.
pub(super) struct Product {
    /// Which part of the result is kept, and the factors' type.
    pub(super) mode: [&'static str; 2],
    pub(super) factors: [Operand; 2],
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, to: Register, operation: Unary, a: Value) {
        let of = self.kernel.type_of(a);
        let (bits, number) = (untyped(of), unsigned(of));
        let opcode: &[&str] = match operation {
            Unary::Not => &["not", bits],
            Unary::Negate => &["neg", number],
            Unary::Abs => &["abs", number],
            Unary::Sqrt => &["sqrt.rn", number],
            Unary::Floor => &["cvt.rmi", number, number],
            Unary::Ceil => &["cvt.rpi", number, number],
            Unary::Trunc => &["cvt.rzi", number, number],
            Unary::RoundEven => &["cvt.rni", number, number],
            Unary::CountOnes => &["popc", bits],
            Unary::LeadingZeros => &["clz", bits],
            Unary::ReverseBits => &["brev", bits],
        };
        self.compute(opcode, to, &[self.operand(a)]);
    }

    pub(super) fn binary(&mut self, to: Register, operation: Binary, a: Value, b: Value) {
        if self.absorb(to, operation, a, b) || self.absorb(to, operation, b, a) {
            return;
        }
        let of = self.kernel.type_of(a);
        let rounding = if of.is_float() { "rn" } else { "" };
        let one = if of == Type::F32 { 1f32.to_bits().into() } else { 1f64.to_bits() };
        let opcode: &[&str] = match operation {
            Binary::Add => &["add", rounding, unsigned(of)],
            Binary::Sub => &["sub", rounding, unsigned(of)],
            Binary::Mul if of.is_float() => &["mul.rn", unsigned(of)],
            Binary::Mul => {
                let Product { mode: [part, of], factors } = self.product(a, self.operand(b));
                return self.compute(&["mul", part, of], to, &factors);
            }
            Binary::Div if of.is_float() && self.kernel.constant(a) == Some(one) => {
                return self.compute(&["rcp.rn", unsigned(of)], to, &[self.operand(b)]);
            }
            Binary::Div => &["div", rounding, unsigned(of)],
            Binary::DivSigned => &["div", signed(of)],
            Binary::Rem => &["rem", unsigned(of)],
            Binary::RemSigned => &["rem", signed(of)],
            Binary::Min => &["min", unsigned(of)],
            Binary::MinSigned => &["min", signed(of)],
            Binary::Max => &["max", unsigned(of)],
            Binary::MaxSigned => &["max", signed(of)],
            Binary::And => &["and", untyped(of)],
            Binary::Or => &["or", untyped(of)],
            Binary::Xor => &["xor", untyped(of)],
            Binary::ShiftLeft => &["shl", untyped(of)],
            Binary::ShiftRight => &["shr", unsigned(of)],
            Binary::ShiftRightSigned => &["shr", signed(of)],
            Binary::Equal
            | Binary::NotEqual
            | Binary::Less
            | Binary::LessSigned
            | Binary::LessOrEqual
            | Binary::LessOrEqualSigned => return self.compare(to, operation, [a, b], None),
        };
        self.compute(opcode, to, &[self.operand(a), self.operand(b)]);
    }

    /// Tries one instruction for a commutative operation and for the one that made `inner`.
    fn absorb(&mut self, to: Register, operation: Binary, inner: Value, other: Value) -> bool {
        let (of, constant) = (self.kernel.type_of(inner), |value| self.kernel.constant(value));
        match (operation, of, self.absorbable(inner)) {
            (Binary::Add, Type::I32 | Type::I64, Some(expr)) => {
                let Product { mode: [part, of], factors: [a, b] } = match expr {
                    Expr::Binary(Binary::Mul, a, b) => self.product(a, self.operand(b)),
                    Expr::Binary(Binary::ShiftLeft, a, count) => {
                        let Some(count) = constant(count) else { return false };
                        self.product(a, Operand::Constant(of, 1u64.wrapping_shl(count as u32)))
                    }
                    Expr::Convert(Conversion::ZeroExtend, _) => {
                        self.product(inner, Operand::Constant(of, 1))
                    }
                    _ => return false,
                };
                self.compute(&["mad", part, of], to, &[a, b, self.operand(other)]);
            }
            (Binary::And | Binary::Or, Type::Bool, Some(Expr::Binary(comparison, a, b)))
                if comparison.is_comparison() =>
            {
                let combiner = if operation == Binary::And { "and" } else { "or" };
                let other = self.condition(other);
                self.compare(to, comparison, [a, b], Some((combiner, other)));
            }
            (Binary::And, Type::I32, Some(Expr::Binary(Binary::ShiftRight, a, start))) => {
                let mask = constant(other).filter(|mask| (mask + 1).is_power_of_two());
                let (Some(_), Some(mask)) = (constant(start), mask) else { return false };
                let length = Operand::Constant(Type::I32, mask.count_ones().into());
                self.compute(&["bfe.u32"], to, &[self.operand(a), self.operand(start), length]);
            }
            _ => return false,
        }
        true
    }

    /// The 32 bits of an `I64` that is known to be their extension.
    fn narrow(&self, operand: Operand, extension: Conversion) -> Option<Operand> {
        match operand {
            Operand::Constant(Type::I64, bits) => {
                let fits = match extension {
                    Conversion::SignExtend => i32::try_from(bits as i64).is_ok(),
                    _ => u32::try_from(bits).is_ok(),
                };
                fits.then_some(Operand::Constant(Type::I32, bits & u64::from(u32::MAX)))
            }
            Operand::Register(Register(value)) => match self.kernel.values[value].1 {
                Expr::Convert(how, from) if how == extension => Some(self.operand(from)),
                _ => None,
            },
            _ => None,
        }
    }

    /// `b` is a value or a constant.
    pub(super) fn product(&self, a: Value, b: Operand) -> Product {
        let factors = [self.operand(a), b];
        for (extension, of) in [(Conversion::ZeroExtend, "u32"), (Conversion::SignExtend, "s32")] {
            if let [Some(a), Some(b)] = factors.map(|factor| self.narrow(factor, extension)) {
                return Product { mode: ["wide", of], factors: [a, b] };
            }
        }
        Product { mode: ["lo", unsigned(self.kernel.type_of(a))], factors }
    }

    /// `combined` is a logical operation to apply to the result, with its other operand.
    pub(super) fn compare(
        &mut self,
        to: Register,
        comparison: Binary,
        values: [Value; 2],
        combined: Option<(&'static str, Condition)>,
    ) {
        let of = self.kernel.type_of(values[0]);
        let (relation, mut suffix) = match comparison {
            Binary::Equal => ("eq", unsigned(of)),
            Binary::NotEqual => (if of.is_float() { "neu" } else { "ne" }, unsigned(of)),
            Binary::Less => ("lt", unsigned(of)),
            Binary::LessSigned => ("lt", signed(of)),
            Binary::LessOrEqual => ("le", unsigned(of)),
            _ => ("le", signed(of)),
        };
        let mut operands = values.map(|value| self.operand(value));
        if let [Some(a), Some(b)] = operands.map(|it| self.narrow(it, Conversion::ZeroExtend)) {
            (operands, suffix) = ([a, b], "u32");
        }
        let Some((combiner, other)) = combined else {
            return self.compute(&["setp", relation, suffix], to, &operands);
        };
        let ([a, b], other) = (operands, Operand::Condition(other));
        self.compute(&["setp", relation, combiner, suffix], to, &[a, b, other]);
    }

    pub(super) fn fused(&mut self, to: Register, values: [Value; 3]) {
        let operands = values.map(|value| self.operand(value));
        self.compute(&["fma.rn", unsigned(self.registers[to.0])], to, &operands);
    }

    pub(super) fn pick(&mut self, to: Register, condition: Value, a: Value, b: Value) {
        let (of, condition) = (self.registers[to.0], self.condition(condition));
        let (a, b) = (self.operand(a), self.operand(b));
        if of == Type::Bool {
            self.copy(to, b);
            self.copy(to, a).guard = Some(condition);
        } else {
            let (a, b) = if condition.is_negated { (b, a) } else { (a, b) };
            self.compute(
                &["selp", unsigned(of)],
                to,
                &[a, b, Operand::Register(condition.register)],
            );
        }
    }

    pub(super) fn convert(&mut self, to: Register, of: Type, conversion: Conversion, a: Value) {
        let from = self.kernel.type_of(a);
        let opcode: &[&str] = match conversion {
            Conversion::Bits => {
                self.copy(to, self.operand(a));
                return;
            }
            Conversion::ZeroExtend | Conversion::Truncate => &["cvt", unsigned(of), unsigned(from)],
            Conversion::SignExtend => &["cvt.s64.s32"],
            Conversion::UnsignedToFloat => &["cvt.rn", unsigned(of), unsigned(from)],
            Conversion::SignedToFloat => &["cvt.rn", unsigned(of), signed(from)],
            Conversion::FloatToUnsigned => &["cvt.rzi", unsigned(of), unsigned(from)],
            Conversion::FloatToSigned => &["cvt.rzi", signed(of), unsigned(from)],
            Conversion::Float if of == Type::F64 => &["cvt.f64.f32"],
            Conversion::Float => &["cvt.rn.f32.f64"],
            // `cvt` reads the low bits of a wider register, and fills one with zeros.
            Conversion::FromHalf => &["cvt.f32.f16"],
            Conversion::ToHalf => &["cvt.rn.f16.f32"],
        };
        let mut source = self.operand(a);
        if source.register().is_none() {
            // PTX has no literal for a half.
            let register = self.temporary(from);
            self.copy(register, source);
            source = Operand::Register(register);
        }
        self.compute(opcode, to, &[source]);
    }
}
