//! The types of a random kernel's values.

use crate::edges::{BF16, F16, F32, F64, Format};
use std::fmt;

/// A number's type, by its name.
pub type Number = &'static str;

pub const UNSIGNED: [Number; 5] = ["u8", "u16", "u32", "u64", "usize"];
pub const SIGNED: [Number; 5] = ["i8", "i16", "i32", "i64", "isize"];
pub const FLOATS: [Number; 4] = ["f16", "bf16", "f32", "f64"];

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Number(Number),
    Tuple(Vec<Type>),
    Array(Box<Type>, u64),
    /// The test's struct of this name, which lies in buffers. It has a field for most numbers.
    Record,
    /// The test's struct of this name, which has a `bool` and an array.
    Mixed,
    /// A slice, a row or a block's array, with its length if the generator knows it. It is never empty.
    Cells(Box<Type>, Option<u64>),
    /// A block's array with a width and a height.
    Plane(Box<Type>, [u64; 2]),
    /// A block's array of atomics.
    Atomics(Number, u64),
}

pub fn is_float(number: Number) -> bool {
    FLOATS.contains(&number)
}

pub fn is_signed(number: Number) -> bool {
    SIGNED.contains(&number)
}

pub fn bits(number: Number) -> u32 {
    number.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64)
}

/// The greatest value of an integer.
pub fn greatest(number: Number) -> u64 {
    u64::MAX >> (64 - bits(number) + u32::from(is_signed(number)))
}

pub fn unsigned(number: Number) -> Number {
    SIGNED.iter().position(|it| *it == number).map_or(number, |position| UNSIGNED[position])
}

pub fn format(number: Number) -> Format {
    match number {
        "f16" => F16,
        "bf16" => BF16,
        "f32" => F32,
        "f64" => F64,
        _ => Format::Integer(bits(number)),
    }
}

/// The source of the constant with these bits.
pub fn constant(number: Number, value: u64) -> String {
    let unused = 64 - bits(number);
    if is_float(number) {
        format!("(const {{ {number}::from_bits({value:#x}) }})")
    } else if is_signed(number) {
        format!("({}{number})", (value << unused) as i64 >> unused)
    } else {
        format!("{value}{number}")
    }
}

impl Type {
    /// The names and types of its fields.
    pub fn fields(&self) -> Vec<(String, Type)> {
        match self {
            Self::Tuple(parts) => (0..).map(|it: u32| it.to_string()).zip(parts.clone()).collect(),
            Self::Record => {
                let numbers = UNSIGNED[..4].iter().chain(&SIGNED[..4]).chain(&FLOATS);
                numbers.map(|number| (number.to_string(), Self::Number(number))).collect()
            }
            Self::Mixed => vec![
                ("flag".into(), Self::Bool),
                ("steps".into(), Self::Array(Box::new(Self::Number("i16")), 3)),
                ("weight".into(), Self::Number("f32")),
            ],
            _ => Vec::new(),
        }
    }

    /// Whether it is `wanted`, or has a part that is.
    pub fn contains(&self, wanted: &Self) -> bool {
        match self {
            _ if self == wanted => true,
            Self::Array(element, _) | Self::Cells(element, _) | Self::Plane(element, _) => {
                element.contains(wanted)
            }
            Self::Atomics(number, _) => *wanted == Self::Number(number),
            _ => self.fields().iter().any(|(_, part)| part.contains(wanted)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Number(number) => f.write_str(number),
            Self::Tuple(parts) => {
                write!(f, "({})", String::from_iter(parts.iter().map(|it| format!("{it}, "))))
            }
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Record => f.write_str("Record"),
            Self::Mixed => f.write_str("Mixed"),
            Self::Cells(element, _) => write!(f, "[{element}]"),
            Self::Plane(..) | Self::Atomics(..) => f.write_str("_"),
        }
    }
}
