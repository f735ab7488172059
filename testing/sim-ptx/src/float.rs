//! Floating-point arithmetic on bit patterns, in every format and rounding that PTX has.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    Brain,
    Single,
    Double,
}

/// The operations whose results the ISA defines exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
}

/// Evaluates an expression with `$soft` naming the software type of a format.
macro_rules! in_software {
    ($format:expr, $soft:ident => $body:expr) => {
        match $format {
            Format::Half => in_software!(@ Half, $soft => $body),
            Format::Brain => in_software!(@ BFloat, $soft => $body),
            Format::Single => in_software!(@ Single, $soft => $body),
            Format::Double => in_software!(@ Double, $soft => $body),
        }
    };
    (@ $type:ty, $soft:ident => $body:expr) => {{
        type $soft = $type;
        $body
    }};
}

#[inline]
pub(crate) fn single(word: u64) -> f32 {
    f32::from_bits(word as u32)
}

/// The hardware gives one NaN for all results narrower than a double.
#[inline]
pub(crate) fn from_single(value: f32) -> u64 {
    if value.is_nan() { Format::Single.nan() } else { value.to_bits().into() }
}

impl Format {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline]
    pub(crate) fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline]
    pub(crate) fn nan(self) -> u64 {
        self.sign() - 1
    }

    fn soft<F: Float>(self, word: u64) -> F {
        F::from_bits((word & (self.sign() | self.nan())).into())
    }

    fn result<F: Float>(self, value: F) -> u64 {
        if value.is_nan() && self != Self::Double { self.nan() } else { value.to_bits() as u64 }
    }

    /// The exact value.
    #[inline]
    pub(crate) fn value(self, word: u64) -> f64 {
        match self {
            Self::Half => {
                let wide: Double = self.soft::<Half>(word).convert(&mut false).value;
                f64::from_bits(wide.to_bits() as u64)
            }
            Self::Brain => single(word << 16).into(),
            Self::Single => single(word).into(),
            Self::Double => f64::from_bits(word),
        }
    }

    pub(crate) fn round(self, value: f64, round: Round) -> u64 {
        match self {
            Self::Double => value.to_bits(),
            Self::Single if round == Round::NearestTiesToEven => from_single(value as f32),
            _ => in_software!(self, Soft => {
                let wide = Double::from_bits(value.to_bits().into());
                self.result::<Soft>(wide.convert_r(round, &mut false).value)
            }),
        }
    }

    pub(crate) fn nearest(self, value: f64) -> u64 {
        self.round(value, Round::NearestTiesToEven)
    }

    pub(crate) fn round_integer(self, value: i128, round: Round) -> u64 {
        // Such a value is a double as it stands, so it is rounded only once.
        if value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS {
            return self.round(value as i64 as f64, round);
        }
        in_software!(self, Soft => self.result(Soft::from_i128_r(value, round).value))
    }

    pub(crate) fn compute(self, operation: Arithmetic, words: [u64; 3], round: Round) -> u64 {
        in_software!(self, Soft => {
            let [a, b, c] = words.map(|word| self.soft::<Soft>(word));
            let rounded = match operation {
                Arithmetic::Add => a.add_r(b, round),
                Arithmetic::Subtract => a.sub_r(b, round),
                Arithmetic::Multiply => a.mul_r(b, round),
                Arithmetic::Divide => a.div_r(b, round),
                Arithmetic::MultiplyAdd => a.mul_add_r(b, c, round),
            };
            self.result(rounded.value)
        })
    }

    pub(crate) fn square_root(self, word: u64, round: Round) -> u64 {
        let square = self.value(word);
        let nearest = self.nearest(square.sqrt());
        if round == Round::NearestTiesToEven || !(square.is_finite() && square > 0.0) {
            return nearest;
        }
        // Scaling keeps the excess of a tiny square from underflowing.
        let scale = if square < 1e-200 { 2f64.powi(200) } else { 1.0 };
        let root = self.value(nearest) * scale;
        let excess = root.mul_add(root, -square * scale * scale);
        match round {
            Round::TowardPositive => nearest + u64::from(excess < 0.0),
            _ => nearest - u64::from(excess > 0.0),
        }
    }

    pub(crate) fn is_subnormal(self, word: u64) -> bool {
        in_software!(self, Soft => self.soft::<Soft>(word).is_denormal())
    }

    /// Turns a subnormal into the zero of its sign.
    pub(crate) fn flush(self, word: u64) -> u64 {
        if self.is_subnormal(word) { word & self.sign() } else { word }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_root_is_rounded_in_each_direction() {
        for (format, square) in
            [(Format::Single, 2.0), (Format::Double, 2.0), (Format::Double, 1e-310)]
        {
            let root = |round| format.square_root(format.nearest(square), round);
            assert_eq!(root(Round::TowardZero) + 1, root(Round::TowardPositive), "{square}");
        }
        let exact = Format::Single.square_root(from_single(9.0), Round::TowardPositive);
        assert_eq!(single(exact), 3.0);
    }
}
