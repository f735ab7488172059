//! Each part of a kernel as bytes. The numbers here are stored in users' files, so none may change.

use crate::{
    Access, Address, Array, ArrayId, Atomic, Binary, Conversion, Expr, Kernel, Label, Parameter,
    Place, Space, Statement, Type, Unary, Value, Variable, Width,
};

/// Lists lie no deeper within each other, so that reading and running them cannot exhaust the stack.
const MAX_DEPTH: u32 = 1024;

pub(super) struct Reader<'a> {
    pub(super) rest: &'a [u8],
    pub(super) depth: u32,
}

pub(super) trait Encode: Sized {
    fn write(&self, bytes: &mut Vec<u8>);
    fn read(reader: &mut Reader<'_>) -> Option<Self>;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Encode for $ty {
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                let (own, rest) = reader.rest.split_first_chunk()?;
                reader.rest = rest;
                Some(Self::from_le_bytes(*own))
            }
        }
    )*};
}

numbers!(u8 u32 i32 u64);

impl Encode for bool {
    fn write(&self, bytes: &mut Vec<u8>) {
        u8::from(*self).write(bytes);
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        u8::read(reader)?.try_into().ok()
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.len() as u32).write(bytes);
        self.iter().for_each(|element| element.write(bytes));
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        reader.depth = Some(reader.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let list = (0..u32::read(reader)?).map(|_| T::read(reader)).collect();
        reader.depth -= 1;
        list
    }
}

impl Encode for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.as_bytes().to_vec().write(bytes);
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        Self::from_utf8(Vec::read(reader)?).ok()
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        Some((A::read(reader)?, B::read(reader)?))
    }
}

macro_rules! structs {
    ($($ty:ident { $($field:tt)* })*) => {$(
        impl Encode for $ty {
            fn write(&self, bytes: &mut Vec<u8>) {
                $(self.$field.write(bytes);)*
            }

            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                Some(Self { $($field: Encode::read(reader)?),* })
            }
        }
    )*};
}
pub(super) use structs;

structs! {
    Kernel { name threads parameters arrays variables values body }
    Array { space element len }
    Address { buffer index scale offset width }
    Value { 0 }
    Variable { 0 }
    ArrayId { 0 }
    Label { 0 }
}

macro_rules! enums {
    ($($ty:ident {
        $($number:literal $variant:ident $(($($part:ident)*))? $({ $($field:ident)* })?),* $(,)?
    })*) => {$(
        impl Encode for $ty {
            fn write(&self, bytes: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($($part),*))? $({ $($field),* })? => {
                        bytes.push($number);
                        $($($part.write(bytes);)*)?
                        $($($field.write(bytes);)*)?
                    }
                )*}
            }

            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                match u8::read(reader)? {
                    $($number => {
                        $($(let $part = Encode::read(reader)?;)*)?
                        $($(let $field = Encode::read(reader)?;)*)?
                        Some(Self::$variant $(($($part),*))? $({ $($field),* })?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

enums! {
    Type { 0 Bool, 1 I32, 2 I64, 3 F32, 4 F64 }
    Parameter { 0 Scalar(ty), 1 Buffer { is_written align } }
    Space { 0 Thread, 1 Block }
    Place { 0 Element { array index offset }, 1 Buffer(address) }
    Width { 0 Byte, 1 Half, 2 Whole }
    Access { 0 Plain, 1 Atomic, 2 Volatile }
    Expr {
        0 Constant(bits), 1 Parameter(position), 2 Thread, 3 Block, 4 Unary(op a), 5 Binary(op a b),
        6 MulAdd(a b c), 7 Select(a b c), 8 Convert(how a), 9 Get(variable), 10 Load(place access),
        11 Atomic(op place a), 12 CompareExchange(place a b), 13 AnyInBlock(vote),
    }
    Statement {
        0 Let(value), 1 Set(variable value), 2 Store(place value access),
        3 If(condition then otherwise), 4 Scope(label body), 5 Loop(body), 6 Exit(label),
        7 Barrier { orders_buffers }, 8 Fence,
    }
    Unary {
        0 Not, 1 Negate, 2 Abs, 3 Sqrt, 4 Floor, 5 Ceil, 6 Trunc, 7 RoundEven, 8 CountOnes,
        9 LeadingZeros, 10 ReverseBits,
    }
    Binary {
        0 Add, 1 Sub, 2 Mul, 3 Div, 4 DivSigned, 5 Rem, 6 RemSigned, 7 Min, 8 MinSigned, 9 Max,
        10 MaxSigned, 11 And, 12 Or, 13 Xor, 14 ShiftLeft, 15 ShiftRight, 16 ShiftRightSigned,
        17 Equal, 18 NotEqual, 19 Less, 20 LessSigned, 21 LessOrEqual, 22 LessOrEqualSigned,
    }
    Conversion {
        0 Bits, 1 ZeroExtend, 2 SignExtend, 3 Truncate, 4 UnsignedToFloat, 5 SignedToFloat,
        6 FloatToUnsigned, 7 FloatToSigned, 8 Float, 9 FromHalf, 10 ToHalf,
    }
    Atomic {
        0 Exchange, 1 Add, 2 AddFloat, 3 Min, 4 MinSigned, 5 Max, 6 MaxSigned, 7 And, 8 Or, 9 Xor,
    }
}
