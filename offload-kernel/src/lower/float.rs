//! The methods of floats, and those that all numbers have.

use super::operand::{Number, Operand};
use super::state::{Flow, Lowering};
use crate::definition::{Definition, Describe};
use crate::fault::BAD_CLAMP;
use crate::maths::{double, single};
use crate::syntax::Operator;
use crate::value::Scalar;
use offload_ir::{Binary, Unary};

/// The function of `maths` that a method stands for.
pub(super) fn maths_function(name: &str, scalar: Scalar) -> Option<fn() -> Definition> {
    macro_rules! find {
        ($($function:ident)*) => {
            match (name, scalar) {
                $((stringify!($function), Scalar::F64) => Some(double::$function::describe),
                (stringify!($function), _) => Some(single::$function::describe),)*
                _ => None,
            }
        };
    }
    find!(cbrt round exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan sinh cosh tanh
        asinh acosh atanh erf erfc powf powi atan2 hypot)
}

impl Lowering {
    pub(super) fn number_method(&mut self, name: &str, a: Number, others: &[Number]) -> Flow {
        Ok(Operand::Number(match (name, others) {
            ("min", &[b]) => self.extreme(Binary::Min, a, b)?,
            ("max", &[b]) => self.extreme(Binary::Max, a, b)?,
            ("clamp", &[least, most]) => {
                let is_ordered = self.operator(Operator::Le, least, most)?;
                self.check(is_ordered.value, BAD_CLAMP)?;
                if !a.scalar.is_float() {
                    let raised = self.extreme(Binary::Max, a, least)?;
                    return self.extreme(Binary::Min, raised, most).map(Operand::Number);
                }
                let is_low = self.operator(Operator::Lt, a, least)?;
                let raised = self.select(is_low.value, least, a);
                let is_high = self.operator(Operator::Lt, most, raised)?;
                self.select(is_high.value, most, raised)
            }
            ("sin_cos", []) => {
                let (sin, cos) =
                    (self.float_method("sin", a, &[])?, self.float_method("cos", a, &[])?);
                return Ok(Operand::tuple([sin.into(), cos.into()]));
            }
            _ if a.scalar.is_float() => self.float_method(name, a, others)?,
            _ => self.integer_method(name, a, others)?,
        }))
    }

    fn float_method(&mut self, name: &str, a: Number, others: &[Number]) -> Flow<Number> {
        let sign = 1 << (a.scalar.bits() - 1);
        let masked = |this: &mut Self, float: Number, mask: u64| {
            let bits = this.reinterpret(float, float.scalar.unsigned());
            this.code.with_constant(Binary::And, bits.value, mask)
        };
        Ok(match (name, others) {
            ("to_bits", []) => self.reinterpret(a, a.scalar.unsigned()),
            ("to_f32", []) => self.cast(a, Scalar::F32)?,
            ("to_f64", []) => self.cast(a, Scalar::F64)?,
            ("abs", []) if a.scalar.is_half() => a.scalar.with(masked(self, a, sign - 1)),
            ("copysign", &[b]) => {
                let (size, sign) = (masked(self, a, sign - 1), masked(self, b, sign));
                let bits = self.code.binary(Binary::Or, size, sign);
                self.reinterpret(a.scalar.unsigned().with(bits), a.scalar)
            }
            ("is_sign_negative" | "is_sign_positive", []) => {
                let op = if name == "is_sign_positive" { Binary::Equal } else { Binary::NotEqual };
                let sign = masked(self, a, sign);
                Scalar::Bool.with(self.code.with_constant(op, sign, 0))
            }
            _ if a.scalar.is_half() => {
                let widen = |this: &mut Self, it: Number| {
                    if it.scalar.is_half() { this.cast(it, Scalar::F32) } else { Ok(it) }
                };
                let others = others.iter().map(|it| widen(self, *it)).collect::<Flow<Vec<_>>>()?;
                let wide = widen(self, a)?;
                let result = self.wide_method(name, wide, &others)?;
                if result.scalar == Scalar::F32 { self.cast(result, a.scalar)? } else { result }
            }
            _ => self.wide_method(name, a, others)?,
        })
    }

    /// A method of `f32` or `f64`.
    fn wide_method(&mut self, name: &str, a: Number, others: &[Number]) -> Flow<Number> {
        let unary = |this: &mut Self, op| a.scalar.with(this.code.unary(op, a.value));
        Ok(match (name, others) {
            ("abs", []) => unary(self, Unary::Abs),
            ("sqrt", []) => unary(self, Unary::Sqrt),
            ("floor", []) => unary(self, Unary::Floor),
            ("ceil", []) => unary(self, Unary::Ceil),
            ("trunc", []) => unary(self, Unary::Trunc),
            ("round_ties_even", []) => unary(self, Unary::RoundEven),
            ("fract", []) => {
                let whole = unary(self, Unary::Trunc);
                self.wrapping(Binary::Sub, a, whole)
            }
            ("recip", []) => {
                let one = self.float(a.scalar, 1.0);
                self.wrapping(Binary::Div, one, a)
            }
            ("signum", []) => {
                let one = self.float(a.scalar, 1.0);
                let signed = self.float_method("copysign", one, &[a])?;
                let is_number = self.exact(Binary::Equal, a, a);
                self.select(is_number, signed, a)
            }
            ("mul_add", &[b, c]) => a.scalar.with(self.code.mul_add(a.value, b.value, c.value)),
            ("is_nan", []) => Scalar::Bool.with(self.exact(Binary::NotEqual, a, a)),
            ("is_finite" | "is_infinite", []) => {
                let op = if name == "is_finite" { Binary::Less } else { Binary::Equal };
                let (size, infinity) =
                    (unary(self, Unary::Abs), self.float(a.scalar, f64::INFINITY));
                Scalar::Bool.with(self.exact(op, size, infinity))
            }
            _ if let Some(function) = maths_function(name, a.scalar) => {
                self.library(function, &[&[a], others].concat())?
            }
            _ => return self.unsupported(),
        })
    }
}
