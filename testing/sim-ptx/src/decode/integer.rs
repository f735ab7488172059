//! Arithmetic on integers.

use super::decoder::{Decoder, compute};
use crate::error::Result;
use crate::instruction::Operation;
use crate::registers::{Register, Source};
use crate::types::{Integer, Type};

/// The part of a product that an instruction keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Wide,
}

const PARTS: [(&str, Part); 3] = [("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)];

#[inline]
fn product(integer: Integer, part: Part, a: u64, b: u64) -> u64 {
    match part {
        Part::High => (integer.value(a).wrapping_mul(integer.value(b)) >> integer.bits) as u64,
        _ => integer.extend(a).wrapping_mul(integer.extend(b)),
    }
}

/// The quotient and the remainder. The ISA leaves those of a division by zero open.
#[inline]
fn divide(integer: Integer, a: u64, b: u64) -> [u64; 2] {
    match (integer.extend(a), integer.extend(b)) {
        (_, 0) => [u64::MAX; 2],
        (a, b) if integer.is_signed => {
            [(a as i64).wrapping_div(b as i64) as u64, (a as i64).wrapping_rem(b as i64) as u64]
        }
        (a, b) => [a / b, a % b],
    }
}

impl Decoder<'_, '_> {
    pub(super) fn integer(&mut self) -> Result<Operation> {
        if let Some(is_signed) = self.choose(&[("s16x2", true), ("u16x2", false)]) {
            return self.integer_pairs(Integer { bits: 16, is_signed });
        }
        let integer = self.take_integer()?;
        let of = Type::Integer(integer);
        if matches!(self.opcode, "addc" | "subc" | "madc") || self.modifiers.contains(&"cc") {
            return self.with_carry(integer);
        }
        let opcode = self.opcode;
        match opcode {
            "add" | "sub" if self.take("sat") => {
                let sign = if self.opcode == "add" { 1 } else { -1 };
                self.map([of; 2], move |[a, b]| {
                    integer.saturate(integer.value(a) + sign * integer.value(b))
                })
            }
            "add" => self.map([of; 2], |[a, b]| a.wrapping_add(b)),
            "sub" => self.map([of; 2], |[a, b]| a.wrapping_sub(b)),
            "mul" => match self.require(&PARTS)? {
                Part::Low => self.map([of; 2], |[a, b]| a.wrapping_mul(b)),
                part => self.map([of; 2], move |[a, b]| product(integer, part, a, b)),
            },
            "mad" => {
                let part = self.require(&PARTS)?;
                self.map([of; 3], move |[a, b, c]| product(integer, part, a, b).wrapping_add(c))
            }
            "mul24" | "mad24" => {
                let shift = self.require(&[("lo", 0), ("hi", 16)])?;
                let narrow = Integer { bits: 24, ..integer };
                let times = move |a, b| product(narrow, Part::Wide, a, b) >> shift;
                match self.opcode {
                    "mul24" => self.map([of; 2], move |[a, b]| times(a, b)),
                    _ => self.map([of; 3], move |[a, b, c]| times(a, b).wrapping_add(c)),
                }
            }
            "sad" => self.map([of; 3], move |[a, b, c]| {
                integer.key(a).abs_diff(integer.key(b)).wrapping_add(c)
            }),
            "div" => self.map([of; 2], move |[a, b]| divide(integer, a, b)[0]),
            "rem" => self.map([of; 2], move |[a, b]| divide(integer, a, b)[1]),
            "abs" => self.map([of], move |[a]| (integer.extend(a) as i64).unsigned_abs()),
            "neg" => self.map([of], |[a]| a.wrapping_neg()),
            "min" | "max" if self.modifiers == ["relu"] => {
                let choose = self.extremum(integer);
                self.map([of; 2], move |[a, b]| choose(a, b))
            }
            "min" => self.map([of; 2], move |[a, b]| integer.min(a, b)),
            "max" => self.map([of; 2], move |[a, b]| integer.max(a, b)),
            "dp4a" | "dp2a" => self.dot_product(integer),
            _ => Err(self.lacking()),
        }
    }

    /// `min` or `max`, which `relu` keeps from being negative.
    fn extremum(&mut self, integer: Integer) -> impl Fn(u64, u64) -> u64 + use<> {
        let (is_least, is_clamped) = (self.opcode == "min", self.take("relu"));
        move |a, b| {
            let chosen = if is_least { integer.min(a, b) } else { integer.max(a, b) };
            if is_clamped { integer.max(chosen, 0) } else { chosen }
        }
    }

    fn integer_pairs(&mut self, half: Integer) -> Result<Operation> {
        if !matches!(self.opcode, "add" | "min" | "max") {
            return Err(self.lacking());
        }
        let (is_sum, choose) = (self.opcode == "add", self.extremum(half));
        let each =
            move |a: u64, b| half.truncate(if is_sum { a.wrapping_add(b) } else { choose(a, b) });
        self.map([Type::U32; 2], move |[a, b]| each(a, b) | each(a >> 16, b >> 16) << 16)
    }

    /// The steps of sums and products that are wider than a register.
    fn with_carry(&mut self, integer: Integer) -> Result<Operation> {
        let of = Type::Integer(integer);
        let carry_out = if self.take("cc") { Register::CARRY } else { Register::SINK };
        let carry_in = match self.opcode.ends_with('c') {
            true => Source::Register(Register::CARRY),
            false => self.linker.constant(0),
        };
        let finish = move |a, b, carry: u64, sign: i128| {
            let [a, b] = [a, b].map(|word| i128::from(integer.truncate(word)));
            let exact = a + sign * (b + i128::from(carry & 1));
            [exact as u64, (exact >> integer.bits) as u64 & 1]
        };
        let sign = match self.opcode {
            "add" | "addc" => 1,
            "sub" | "subc" => -1,
            "mad" | "madc" => {
                let part = self.require(&PARTS[..2])?;
                let (target, [a, b, c]) = self.usual([of; 3])?;
                return Ok(compute(
                    [target, carry_out],
                    [a, b, c, carry_in],
                    move |[a, b, c, carry]| finish(product(integer, part, a, b), c, carry, 1),
                ));
            }
            _ => return Err(self.lacking()),
        };
        let (target, [a, b]) = self.usual([of; 2])?;
        let sum = move |[a, b, carry]: [u64; 3]| finish(a, b, carry, sign);
        Ok(compute([target, carry_out], [a, b, carry_in], sum))
    }

    fn dot_product(&mut self, of_a: Integer) -> Result<Operation> {
        let of_b = Integer { bits: 8, ..self.take_integer()? };
        let (bits, skipped) = match self.opcode {
            "dp4a" => (8, 0),
            _ => (16, self.require(&[("lo", 0), ("hi", 16)])?),
        };
        let of_a = Integer { bits, ..of_a };
        self.map([Type::U32; 3], move |[a, b, c]| {
            (0..32 / bits).fold(c, |sum, index| {
                let [a, b] =
                    [of_a.extend(a >> (index * bits)), of_b.extend(b >> (skipped + index * 8))];
                sum.wrapping_add(a.wrapping_mul(b))
            })
        })
    }
}
