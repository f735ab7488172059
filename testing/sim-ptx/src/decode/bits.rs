//! Logic, shifts and bit fields.

use super::decoder::Decoder;
use crate::error::Result;
use crate::instruction::Operation;
use crate::types::{Integer, Type};

const NOT_FOUND: u64 = u32::MAX as u64;

/// A word whose lowest `count` bits are set.
#[inline]
fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

fn extract(integer: Integer, word: u64, position: u64, length: u64) -> u64 {
    let (position, length) = (position & 0xFF, length & 0xFF);
    // Past the top of the word, a signed field goes on with copies of the sign.
    let field = (integer.value(word) >> position.min(64)) as u64 & ones(length);
    match length {
        1..64 => Integer { bits: length as u32, ..integer }.extend(field),
        _ => field,
    }
}

/// The position of a set bit that is `offset` set bits away from `base`.
fn find_nth(mask: u64, base: u64, offset: i32) -> u64 {
    let is_set = |position: &u64| mask >> position & 1 == 1;
    let (base, skipped) = (base & 31, offset.unsigned_abs().saturating_sub(1) as usize);
    let found = match offset {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(NOT_FOUND)
}

/// Gives the nibble that picks byte `index` of a permutation's result.
type Selector = fn(control: u64, index: u64) -> u64;

const SELECTORS: [(&str, Selector); 6] = [
    ("f4e", |control, index| (control & 3) + index),
    ("b4e", |control, index| (control & 3).wrapping_sub(index) & 7),
    ("rc8", |control, _| control & 3),
    ("ecl", |control, index| index.max(control & 3)),
    ("ecr", |control, index| index.min(control & 3)),
    ("rc16", |control, index| (control & 1) * 2 + index % 2),
];

fn permute([a, b, control]: [u64; 3], selector: Selector) -> u64 {
    let bytes = (b << 32 | Integer::U32.truncate(a)).to_le_bytes();
    (0..4).fold(0, |result, index| {
        let nibble = selector(control, index);
        let byte = bytes[nibble as usize & 7];
        let byte = if nibble & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 };
        result | u64::from(byte) << (8 * index)
    })
}

impl Decoder<'_, '_> {
    pub(super) fn bitwise(&mut self) -> Result<Operation> {
        let of = self.take_scalar()?;
        match (self.opcode, of) {
            ("and", _) => self.map([of; 2], |[a, b]| a & b),
            ("or", _) => self.map([of; 2], |[a, b]| a | b),
            ("xor", _) => self.map([of; 2], |[a, b]| a ^ b),
            ("not", _) => self.map([of], |[a]| !a),
            (_, Type::Integer(integer)) => self.bit_field(integer),
            _ => Err(self.lacking()),
        }
    }

    /// How a count of bits past 31 is brought into range.
    fn count_limit(&mut self) -> Result<impl Fn(u64) -> u64 + Copy + use<>> {
        let clamps = self.require(&[("clamp", true), ("wrap", false)])?;
        Ok(move |count| if clamps { Integer::U32.truncate(count).min(32) } else { count & 31 })
    }

    fn bit_field(&mut self, integer: Integer) -> Result<Operation> {
        let (of, bits) = (Type::Integer(integer), integer.bits);
        match self.opcode {
            "cnot" => self.map([of], move |[a]| (integer.truncate(a) == 0).into()),
            "lop3" => self.map([of; 4], |[a, b, c, table]| {
                let either = |word: u64, is_set| if is_set == 0 { !word } else { word };
                let term = |row: u64| either(a, row & 4) & either(b, row & 2) & either(c, row & 1);
                (0..8).filter(|row| table >> row & 1 == 1).fold(0, |all, row| all | term(row))
            }),
            "shl" => self.map([of; 2], |[a, count]| a.unbounded_shl(count as u32)),
            "shr" if integer.is_signed => self.map([of; 2], move |[a, count]| {
                (integer.extend(a) as i64).unbounded_shr(count as u32) as u64
            }),
            "shr" => {
                self.map([of; 2], move |[a, count]| integer.truncate(a).unbounded_shr(count as u32))
            }
            "shf" => {
                let (is_left, limit) =
                    (self.require(&[("l", true), ("r", false)])?, self.count_limit()?);
                self.map([of; 3], move |[low, high, count]| {
                    let both = high << 32 | Integer::U32.truncate(low);
                    both >> if is_left { 32 - limit(count) } else { limit(count) }
                })
            }
            "popc" => self.map([of], move |[a]| integer.truncate(a).count_ones().into()),
            "clz" => {
                self.map([of], move |[a]| (integer.truncate(a).leading_zeros() + bits - 64).into())
            }
            "brev" => self.map([of], move |[a]| a.reverse_bits() >> (64 - bits)),
            "bfind" => {
                let as_shift = self.take("shiftamt");
                self.map([of], move |[a]| {
                    let magnitude = integer.value(a).max(!integer.value(a)) as u64;
                    let answer = |top| u64::from(if as_shift { bits - 1 - top } else { top });
                    magnitude.checked_ilog2().map_or(NOT_FOUND, answer)
                })
            }
            "fns" => self.map([of; 3], |[mask, base, offset]| find_nth(mask, base, offset as i32)),
            "bfe" => self
                .map([of; 3], move |[a, position, length]| extract(integer, a, position, length)),
            "bfi" => self.map([of; 4], |[field, word, position, length]| {
                let moved = |bits: u64| bits.unbounded_shl(position as u32 & 0xFF);
                let mask = moved(ones(length & 0xFF));
                word & !mask | moved(field) & mask
            }),
            "bmsk" => {
                let limit = self.count_limit()?;
                self.map([of; 2], move |[position, length]| ones(limit(length)) << limit(position))
            }
            "szext" => {
                let limit = self.count_limit()?;
                self.map([of; 2], move |[a, length]| extract(integer, a, 0, limit(length)))
            }
            "prmt" => {
                let nibbles: Selector = |control, index| control >> (4 * index) & 0xF;
                let selector = self.choose(&SELECTORS).unwrap_or(nibbles);
                self.map([of; 3], move |words| permute(words, selector))
            }
            _ => Err(self.lacking()),
        }
    }
}
