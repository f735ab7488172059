//! Arithmetic on floats. An approximate instruction gives the nearest result here, which is within
//! the error that the ISA allows it, and better than a GPU's.

use super::decoder::Decoder;
use crate::error::Result;
use crate::float::{Arithmetic, Format, from_single, single};
use crate::instruction::Operation;
use crate::types::Type;
use rustc_apfloat::Round;

pub(super) const ROUNDINGS: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// What an instruction does to its values besides computing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Finish {
    flushes: bool,
    saturates: bool,
    drops_negatives: bool,
}

impl Finish {
    #[inline]
    pub(super) fn input(self, format: Format, word: u64) -> u64 {
        if self.flushes { format.flush(word) } else { word }
    }

    pub(super) fn output(self, format: Format, word: u64) -> u64 {
        let word = self.input(format, word);
        if !self.saturates && !self.drops_negatives {
            return word;
        }
        match format.value(word) {
            value if value.is_nan() && !self.saturates => word,
            value if value.is_nan() || value <= 0.0 => 0,
            value if value > 1.0 && self.saturates => format.nearest(1.0),
            _ => word,
        }
    }
}

/// A NaN loses to a number unless `keeps_nan`, and a negative zero is below a positive one.
fn extremum(format: Format, [a, b]: [u64; 2], is_least: bool, keeps_nan: bool) -> u64 {
    let (first, second) = (format.value(a), format.value(b));
    match (first.is_nan(), second.is_nan()) {
        (false, false) if first.total_cmp(&second).is_lt() == is_least => a,
        (false, false) => b,
        (false, true) if !keeps_nan => a,
        (true, false) if !keeps_nan => b,
        _ => format.nan(),
    }
}

impl Decoder<'_, '_> {
    pub(super) fn take_finish(&mut self) -> Finish {
        Finish {
            flushes: self.take("ftz"),
            saturates: self.take("sat"),
            drops_negatives: self.take("relu"),
        }
    }

    /// Applies `function` to a scalar, or to each half of a pair.
    fn map_floats<const N: usize>(
        &mut self,
        of: Type,
        function: impl Fn(Format, [u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let (Type::Float(format) | Type::Pair(format)) = of else { return Err(self.lacking()) };
        let finish = self.take_finish();
        let each = move |words: [u64; N]| {
            finish.output(format, function(format, words.map(|word| finish.input(format, word))))
        };
        self.map([of; N], move |words| match of {
            Type::Pair(_) => each(words) & 0xFFFF | each(words.map(|word| word >> 16)) << 16,
            _ => each(words),
        })
    }

    pub(super) fn float(&mut self) -> Result<Operation> {
        let of = self.take_type()?;
        let is_approximate = self.take("approx") || self.take("full");
        let round = self.choose(&ROUNDINGS).unwrap_or(Round::NearestTiesToEven);
        let function: fn(f64) -> f64 = match self.opcode {
            "add" => return self.arithmetic(of, Arithmetic::Add, round),
            "sub" => return self.arithmetic(of, Arithmetic::Subtract, round),
            "mul" => return self.arithmetic(of, Arithmetic::Multiply, round),
            "div" => return self.arithmetic(of, Arithmetic::Divide, round),
            "fma" | "mad" => return self.arithmetic(of, Arithmetic::MultiplyAdd, round),
            "rcp" => {
                return self.map_floats(of, move |format, [a]| {
                    format.compute(Arithmetic::Divide, [format.nearest(1.0), a, 0], round)
                });
            }
            "sqrt" => return self.map_floats(of, move |format, [a]| format.square_root(a, round)),
            "rsqrt" if is_approximate => |x| 1.0 / x.sqrt(),
            "sin" if is_approximate => f64::sin,
            "cos" if is_approximate => f64::cos,
            "lg2" if is_approximate => f64::log2,
            "ex2" if is_approximate => f64::exp2,
            "tanh" if is_approximate => f64::tanh,
            _ => return self.without_rounding(of),
        };
        self.map_floats(of, move |format, [a]| format.nearest(function(format.value(a))))
    }

    fn without_rounding(&mut self, of: Type) -> Result<Operation> {
        match (self.opcode, of) {
            ("abs", _) => self.map_floats(of, |format, [a]| a & !format.sign()),
            ("neg", _) => self.map_floats(of, |format, [a]| a ^ format.sign()),
            ("copysign", _) => self.map_floats(of, |format, [sign, magnitude]| {
                sign & format.sign() | magnitude & !format.sign()
            }),
            ("min" | "max", _) => {
                let (is_least, keeps_nan) = (self.opcode == "min", self.take("NaN"));
                self.map_floats(of, move |format, words| {
                    extremum(format, words, is_least, keeps_nan)
                })
            }
            ("testp", Type::Float(format)) => {
                type Test = fn(f64, is_subnormal: bool) -> bool;
                let tests: [(&str, Test); 6] = [
                    ("finite", |value, _| value.is_finite()),
                    ("infinite", |value, _| value.is_infinite()),
                    ("number", |value, _| !value.is_nan()),
                    ("notanumber", |value, _| value.is_nan()),
                    ("normal", |value, is_subnormal| value.is_finite() && !is_subnormal),
                    ("subnormal", |_, is_subnormal| is_subnormal),
                ];
                let test = self.require(&tests)?;
                self.map([of], move |[a]| test(format.value(a), format.is_subnormal(a)).into())
            }
            _ => Err(self.lacking()),
        }
    }

    fn arithmetic(&mut self, of: Type, operation: Arithmetic, round: Round) -> Result<Operation> {
        // The CPU's own arithmetic is far quicker, and has the forms that kernels mostly use.
        macro_rules! natively {
            ($read:expr, $write:expr) => {
                match operation {
                    Arithmetic::Add => self.map([of; 2], |[a, b]| $write($read(a) + $read(b))),
                    Arithmetic::Subtract => self.map([of; 2], |[a, b]| $write($read(a) - $read(b))),
                    Arithmetic::Multiply => self.map([of; 2], |[a, b]| $write($read(a) * $read(b))),
                    Arithmetic::Divide => self.map([of; 2], |[a, b]| $write($read(a) / $read(b))),
                    Arithmetic::MultiplyAdd => {
                        self.map([of; 3], |[a, b, c]| $write($read(a).mul_add($read(b), $read(c))))
                    }
                }
            };
        }
        let is_plain = round == Round::NearestTiesToEven && self.modifiers.is_empty();
        match (of, operation) {
            (Type::Float(Format::Single), _) if is_plain => natively!(single, from_single),
            (Type::Float(Format::Double), _) if is_plain => natively!(f64::from_bits, f64::to_bits),
            (_, Arithmetic::MultiplyAdd) => {
                self.map_floats(of, move |format, words| format.compute(operation, words, round))
            }
            _ => self
                .map_floats(of, move |format, [a, b]| format.compute(operation, [a, b, 0], round)),
        }
    }
}
