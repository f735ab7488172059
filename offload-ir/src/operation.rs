//! The operations on values.
//!
//! Integers wrap. Floats follow IEEE 754, with NaN, infinities, signed zeros and subnormals, and
//! round to the nearest even. An emitter keeps its compiler from fusing or reordering them. Which NaN
//! results is left open.

/// An operation whose result has the type of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of a `Bool`, or of each bit of an integer.
    Not,
    /// Of a float.
    Negate,
    /// Of a float.
    Abs,
    /// Of a float.
    Sqrt,
    /// Of a float.
    Floor,
    /// Of a float.
    Ceil,
    /// Of a float.
    Trunc,
    /// Of a float, to the nearest whole number, and to the even one at a tie.
    RoundEven,
    /// Of an `I32`.
    CountOnes,
    /// Of an `I32`. Zero has 32.
    LeadingZeros,
    /// Of an `I32`.
    ReverseBits,
}

/// An operation on two values of one type. A comparison gives a `Bool`, and the others that type.
/// Integers count as unsigned unless the name says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Of numbers.
    Add,
    /// Of numbers.
    Sub,
    /// Of numbers.
    Mul,
    /// Of numbers. An integer divisor is never zero.
    Div,
    /// Of integers, towards zero. The divisor is never zero, and the result never overflows.
    DivSigned,
    /// Of integers. The divisor is never zero.
    Rem,
    /// The remainder of `DivSigned`, which has the sign of the dividend.
    RemSigned,
    /// Of numbers. If one float is NaN, it gives the other. Of two zeros it gives either.
    Min,
    /// Of integers.
    MinSigned,
    /// Like `Min`.
    Max,
    /// Of integers.
    MaxSigned,
    /// Of integers or `Bool`s.
    And,
    /// Of integers or `Bool`s.
    Or,
    /// Of integers or `Bool`s.
    Xor,
    /// Of an integer, by an `I32` that is less than its number of bits.
    ShiftLeft,
    /// Like `ShiftLeft`.
    ShiftRight,
    /// Like `ShiftLeft`.
    ShiftRightSigned,
    /// Of numbers. It is false for NaN.
    Equal,
    /// Of numbers. It is true for NaN.
    NotEqual,
    /// Of numbers. It is false for NaN.
    Less,
    /// Of integers.
    LessSigned,
    /// Of numbers. It is false for NaN.
    LessOrEqual,
    /// Of integers.
    LessOrEqualSigned,
}

/// A change of type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// The same bits, between an integer and a float of one size.
    Bits,
    /// `I32` to `I64`.
    ZeroExtend,
    /// `I32` to `I64`.
    SignExtend,
    /// `I64` to `I32`.
    Truncate,
    /// Any integer to any float.
    UnsignedToFloat,
    /// Any integer to any float.
    SignedToFloat,
    /// Any float to any integer, towards zero. Out of range, it gives a value that nothing uses.
    FloatToUnsigned,
    /// Like `FloatToUnsigned`.
    FloatToSigned,
    /// `F32` to `F64`, or back.
    Float,
    /// The binary16 in the low bits of an `I32`, to `F32`. Vulkan's kernels never have it.
    FromHalf,
    /// `F32` to a binary16 in an `I32` whose other bits are zero. Vulkan's kernels never have it.
    ToHalf,
}

/// How an atomic changes its place. The place is an `I32` or an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// Stores the operand.
    Exchange,
    /// It wraps.
    Add,
    /// Adds an `F32` or `F64` to the float whose bits the place holds, and gives the old float.
    /// Only kernels for PTX have it.
    AddFloat,
    /// Unsigned.
    Min,
    /// Signed.
    MinSigned,
    /// Unsigned.
    Max,
    /// Signed.
    MaxSigned,
    /// Of each bit.
    And,
    /// Of each bit.
    Or,
    /// Of each bit.
    Xor,
}

impl Binary {
    /// Whether it gives a `Bool` of two numbers.
    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessSigned | LessOrEqual | LessOrEqualSigned)
    }
}
