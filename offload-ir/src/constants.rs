//! The result of an operation on constants. `None` stands for one that is not evaluated here.

use crate::{Binary, Conversion, Type, Unary};

/// All the bits of a type.
pub(crate) fn mask(ty: Type) -> u64 {
    match ty {
        Type::Bool => 1,
        Type::I32 | Type::F32 => u32::MAX.into(),
        Type::I64 | Type::F64 => u64::MAX,
    }
}

pub(crate) fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 { (bits as i32).into() } else { bits as i64 }
}

/// An `F64` holds an `F32` exactly, and has enough digits that rounding a result twice is harmless.
fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub(crate) fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let sign = mask(ty) ^ mask(ty) >> 1;
    match op {
        Unary::Not => !a & mask(ty),
        Unary::Negate => a ^ sign,
        Unary::Abs => a & !sign,
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => (a as u32).leading_zeros().into(),
        Unary::ReverseBits => (a as u32).reverse_bits().into(),
        Unary::Sqrt => float_bits(ty, float(ty, a).sqrt()),
        Unary::Floor => float_bits(ty, float(ty, a).floor()),
        Unary::Ceil => float_bits(ty, float(ty, a).ceil()),
        Unary::Trunc => float_bits(ty, float(ty, a).trunc()),
        Unary::RoundEven => float_bits(ty, float(ty, a).round_ties_even()),
    }
}

pub(crate) fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    if ty.is_float() {
        return float_binary(op, ty, float(ty, a), float(ty, b));
    }
    let (signed_a, signed_b) = (signed(ty, a), signed(ty, b));
    // A division by zero follows a check that has failed, so its result is never used.
    let result = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b).unwrap_or(0),
        Binary::DivSigned => signed_a.checked_div(signed_b).unwrap_or(0) as u64,
        Binary::Rem => a.checked_rem(b).unwrap_or(0),
        Binary::RemSigned => signed_a.checked_rem(signed_b).unwrap_or(0) as u64,
        Binary::Min => a.min(b),
        Binary::MinSigned => signed_a.min(signed_b) as u64,
        Binary::Max => a.max(b),
        Binary::MaxSigned => signed_a.max(signed_b) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a.wrapping_shl(b as u32),
        Binary::ShiftRight => a.wrapping_shr(b as u32),
        Binary::ShiftRightSigned => signed_a.wrapping_shr(b as u32) as u64,
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessSigned => (signed_a < signed_b).into(),
        Binary::LessOrEqual => (a <= b).into(),
        Binary::LessOrEqualSigned => (signed_a <= signed_b).into(),
    };
    Some(result & mask(ty))
}

fn float_binary(op: Binary, ty: Type, a: f64, b: f64) -> Option<u64> {
    Some(match op {
        Binary::Add => float_bits(ty, a + b),
        Binary::Sub => float_bits(ty, a - b),
        Binary::Mul => float_bits(ty, a * b),
        Binary::Div => float_bits(ty, a / b),
        Binary::Min => float_bits(ty, a.min(b)),
        Binary::Max => float_bits(ty, a.max(b)),
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessOrEqual => (a <= b).into(),
        _ => return None,
    })
}

/// It rounds once.
pub(crate) fn mul_add(ty: Type, operands: [u64; 3]) -> u64 {
    if ty == Type::F32 {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        return a.mul_add(b, c).to_bits().into();
    }
    let [a, b, c] = operands.map(f64::from_bits);
    a.mul_add(b, c).to_bits()
}

pub(crate) fn convert(conversion: Conversion, from: Type, to: Type, a: u64) -> Option<u64> {
    let result = match (conversion, to) {
        (Conversion::Bits | Conversion::ZeroExtend | Conversion::Truncate, _) => a,
        (Conversion::SignExtend, _) => signed(from, a) as u64,
        (Conversion::UnsignedToFloat, Type::F32) => (a as f32).to_bits().into(),
        (Conversion::UnsignedToFloat, _) => (a as f64).to_bits(),
        (Conversion::SignedToFloat, Type::F32) => (signed(from, a) as f32).to_bits().into(),
        (Conversion::SignedToFloat, _) => (signed(from, a) as f64).to_bits(),
        (Conversion::FloatToUnsigned, _) => float(from, a) as u64,
        (Conversion::FloatToSigned, _) => float(from, a) as i64 as u64,
        (Conversion::Float, _) => float_bits(to, float(from, a)),
        (Conversion::FromHalf | Conversion::ToHalf, _) => return None,
    };
    Some(result & mask(to))
}
