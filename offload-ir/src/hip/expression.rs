//! The text of expressions. Integers are unsigned, and are cast for each signed operation.

use crate::{Access, Atomic, Binary, Conversion, Expr, Kernel, Place, Type, Unary, Value, Width};
use std::fmt::{Display, Formatter, Result};

pub(super) fn type_name(of: Type) -> &'static str {
    match of {
        Type::Bool => "bool",
        Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

fn signed(of: Type) -> &'static str {
    if of == Type::I64 { "i64" } else { "i32" }
}

/// The scope of an atomic access.
pub(super) fn scope(place: Place, access: Access) -> &'static str {
    match (place, access) {
        (Place::Element { .. }, _) => "block",
        (_, Access::Volatile) => "system",
        _ => "device",
    }
}

/// A value's name, or a constant.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a>(pub(super) &'a Kernel, pub(super) Value);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(kernel, value) = *self;
        match (kernel.constant(value), kernel.type_of(value)) {
            (None, _) => write!(f, "v{}", value.0),
            (Some(bits), Type::Bool) => write!(f, "{}", bits != 0),
            (Some(bits), Type::I32) => write!(f, "{bits}u"),
            (Some(bits), Type::I64) => write!(f, "{bits}ull"),
            (Some(bits), Type::F32) => write!(f, "__builtin_bit_cast(f32, {bits:#x}u)"),
            (Some(bits), Type::F64) => write!(f, "__builtin_bit_cast(f64, {bits:#x}ull)"),
        }
    }
}

/// The address of a place that holds a value of this type.
#[derive(Clone, Copy)]
pub(super) struct Pointer<'a>(pub(super) &'a Kernel, pub(super) Place, pub(super) Type);

impl Display for Pointer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(kernel, place, of) = *self;
        let index = Operand(kernel, place.index());
        match place {
            Place::Element { array, offset: 0, .. } => write!(f, "&a{}[{index}]", array.0),
            Place::Element { array, offset, .. } => {
                write!(f, "&a{}[{index} + {}u]", array.0, offset as u32)
            }
            Place::Buffer(at) => {
                let stored = match at.width {
                    Width::Byte => "u8",
                    Width::Half => "u16",
                    Width::Whole => type_name(of),
                };
                write!(f, "(any<{stored}>::type *)(p{} + (i64)({index} * {}", at.buffer, at.scale)?;
                if at.offset != 0 {
                    write!(f, " + {}", at.offset)?;
                }
                f.write_str("))")
            }
        }
    }
}

/// What a value is defined as.
pub(super) struct Definition<'a>(pub(super) &'a Kernel, pub(super) Value);

impl Display for Definition<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(kernel, value) = *self;
        let (of, operand) = (kernel.type_of(value), |value| Operand(kernel, value));
        match kernel.expr(value) {
            Expr::Constant(_) => operand(value).fmt(f),
            Expr::Parameter(position) => write!(f, "p{position}"),
            Expr::Thread => f.write_str("__builtin_amdgcn_workitem_id_x()"),
            Expr::Block => f.write_str("__builtin_amdgcn_workgroup_id_x()"),
            Expr::Unary(operation, a) => unary(f, operation, of, operand(a)),
            Expr::Binary(operation, a, b) => {
                binary(f, operation, kernel.type_of(a), operand(a), operand(b))
            }
            Expr::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(operand);
                write!(f, "__builtin_fma{}({a}, {b}, {c})", if of == Type::F32 { "f" } else { "" })
            }
            Expr::Select(condition, a, b) => {
                write!(f, "{} ? {} : {}", operand(condition), operand(a), operand(b))
            }
            Expr::Convert(how, a) => convert(f, how, [of, kernel.type_of(a)], operand(a)),
            Expr::AnyInBlock(_) => unreachable!("only kernels for PTX vote at a barrier"),
            Expr::Get(variable) => write!(f, "x{}", variable.0),
            Expr::Load(place, Access::Plain) => write!(f, "*{}", Pointer(kernel, place, of)),
            Expr::Load(place, access) => {
                let (at, scope) = (Pointer(kernel, place, of), scope(place, access));
                write!(f, "__hip_atomic_load({at}, __ATOMIC_RELAXED, {scope})")
            }
            Expr::Atomic(operation, place, a) => {
                atomic(f, operation, Pointer(kernel, place, of), operand(a))
            }
            Expr::CompareExchange(place, old, new) => {
                let (at, scope) = (Pointer(kernel, place, of), scope(place, Access::Atomic));
                write!(f, "compare_exchange<{scope}>({at}, {}, {})", operand(old), operand(new))
            }
        }
    }
}

fn unary(f: &mut Formatter<'_>, operation: Unary, of: Type, a: Operand<'_>) -> Result {
    let function = match operation {
        Unary::Not if of == Type::Bool => return write!(f, "!{a}"),
        Unary::Not => return write!(f, "~{a}"),
        Unary::Negate => return write!(f, "-{a}"),
        Unary::Sqrt => return write!(f, "OFFLOAD_SQRT_{}({a})", type_name(of)),
        Unary::LeadingZeros => return write!(f, "{a} ? __builtin_clz({a}) : 32"),
        Unary::Abs => "fabs",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::RoundEven => "rint",
        Unary::CountOnes => "popcount",
        Unary::ReverseBits => "bitreverse32",
    };
    write!(f, "__builtin_{function}{}({a})", if of == Type::F32 { "f" } else { "" })
}

fn binary(
    f: &mut Formatter<'_>,
    operation: Binary,
    of: Type,
    a: impl Display,
    b: impl Display,
) -> Result {
    use Binary::*;
    let operator = match operation {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div | DivSigned => "/",
        Rem | RemSigned => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        ShiftLeft => "<<",
        ShiftRight | ShiftRightSigned => ">>",
        Equal => "==",
        NotEqual => "!=",
        Less | LessSigned | Min | MinSigned => "<",
        LessOrEqual | LessOrEqualSigned => "<=",
        Max | MaxSigned => ">",
    };
    match operation {
        DivSigned | RemSigned | MinSigned | MaxSigned | ShiftRightSigned | LessSigned
        | LessOrEqualSigned => write!(f, "({0}){a} {operator} ({0}){b}", signed(of))?,
        _ => write!(f, "{a} {operator} {b}")?,
    }
    match operation {
        // Compilers differ on what `fmin` makes of a signalling NaN.
        Min | Max if of.is_float() => write!(f, " || {b} != {b} ? {a} : {b}"),
        Min | Max | MinSigned | MaxSigned => write!(f, " ? {a} : {b}"),
        _ => Ok(()),
    }
}

fn convert(
    f: &mut Formatter<'_>,
    how: Conversion,
    [to, from]: [Type; 2],
    a: Operand<'_>,
) -> Result {
    use Conversion::*;
    let name = type_name(to);
    match how {
        Bits => write!(f, "__builtin_bit_cast({name}, {a})"),
        ZeroExtend | Truncate | UnsignedToFloat | FloatToUnsigned | Float => {
            write!(f, "({name}){a}")
        }
        SignExtend | SignedToFloat => write!(f, "({name})({}){a}", signed(from)),
        FloatToSigned => write!(f, "({name})({}){a}", signed(to)),
        FromHalf => write!(f, "(f32)__builtin_bit_cast(_Float16, (u16){a})"),
        ToHalf => write!(f, "__builtin_bit_cast(u16, (_Float16){a})"),
    }
}

fn atomic(f: &mut Formatter<'_>, operation: Atomic, at: Pointer<'_>, a: Operand<'_>) -> Result {
    let Pointer(_, place, of) = at;
    let (function, step) = match operation {
        Atomic::Exchange => ("exchange", None),
        Atomic::Add | Atomic::AddFloat => ("fetch_add", None),
        Atomic::Min => ("fetch_min", Some(Binary::Min)),
        Atomic::MinSigned => ("fetch_min", Some(Binary::MinSigned)),
        Atomic::Max => ("fetch_max", Some(Binary::Max)),
        Atomic::MaxSigned => ("fetch_max", Some(Binary::MaxSigned)),
        Atomic::And => ("fetch_and", Some(Binary::And)),
        Atomic::Or => ("fetch_or", Some(Binary::Or)),
        Atomic::Xor => ("fetch_xor", Some(Binary::Xor)),
    };
    if let (Place::Buffer(_), Some(step)) = (place, step) {
        write!(f, "update({at}, [=]({} old) {{ return ", type_name(of))?;
        binary(f, step, of, "old", a)?;
        return f.write_str("; })");
    }
    let is_signed = matches!(operation, Atomic::MinSigned | Atomic::MaxSigned);
    let name = if is_signed { signed(of) } else { type_name(of) };
    let scope = scope(place, Access::Atomic);
    write!(f, "__hip_atomic_{function}(({name} *){at}, {a}, __ATOMIC_RELAXED, {scope})")
}
