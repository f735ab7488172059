//! The types that instructions and variables name.

use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Predicate,
    Integer(Integer),
    Float(Format),
    /// Two halves in one word.
    Pair(Format),
}

/// Untyped bits count as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub(crate) bits: u32,
    pub(crate) is_signed: bool,
}

impl Type {
    pub(crate) const U32: Self = Self::Integer(Integer::U32);
    pub(crate) const U64: Self = Self::Integer(Integer { bits: 64, is_signed: false });

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Predicate,
            "f16" => Self::Float(Format::Half),
            "bf16" => Self::Float(Format::Brain),
            "f32" => Self::Float(Format::Single),
            "f64" => Self::Float(Format::Double),
            "f16x2" => Self::Pair(Format::Half),
            "bf16x2" => Self::Pair(Format::Brain),
            "b128" => Self::Integer(Integer { bits: 128, is_signed: false }),
            _ => {
                let bits = name.strip_prefix(['b', 'u', 's'])?.parse().ok();
                let bits = bits.filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
                Self::Integer(Integer { bits, is_signed: name.starts_with('s') })
            }
        })
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Predicate => 1,
            Self::Integer(integer) => integer.bits,
            Self::Float(format) => format.bits(),
            Self::Pair(_) => 32,
        }
    }

    pub(crate) fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }
}

/// A register's bits above its type's are arbitrary, so an instruction that they would affect
/// extends its operands first.
impl Integer {
    pub(crate) const U32: Self = Self { bits: 32, is_signed: false };

    /// The low bits alone.
    #[inline]
    pub(crate) fn truncate(self, word: u64) -> u64 {
        word & u64::MAX >> (64 - self.bits)
    }

    /// The low bits, extended with zeros or with their sign.
    #[inline]
    pub(crate) fn extend(self, word: u64) -> u64 {
        let sign = u64::from(self.is_signed) << (self.bits - 1);
        (self.truncate(word) ^ sign).wrapping_sub(sign)
    }

    /// A word that compares, unsigned, as the value does.
    #[inline]
    pub(crate) fn key(self, word: u64) -> u64 {
        self.truncate(word) ^ u64::from(self.is_signed) << (self.bits - 1)
    }

    #[inline]
    pub(crate) fn value(self, word: u64) -> i128 {
        let extended = self.extend(word);
        if self.is_signed { (extended as i64).into() } else { extended.into() }
    }

    pub(crate) fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed { -(1 << (self.bits - 1)) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1) as u64
    }

    #[inline]
    pub(crate) fn min(self, a: u64, b: u64) -> u64 {
        if self.key(a) < self.key(b) { a } else { b }
    }

    #[inline]
    pub(crate) fn max(self, a: u64, b: u64) -> u64 {
        if self.key(a) > self.key(b) { a } else { b }
    }
}
