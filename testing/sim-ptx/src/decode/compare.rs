//! Comparisons and selections.

use super::decoder::{Decoder, compute};
use crate::error::Result;
use crate::float::Format;
use crate::instruction::Operation;
use crate::registers::Register;
use crate::types::{Integer, Type};

// A comparison is the set of the outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const COMPARISONS: [(&str, u8); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", UNORDERED | EQUAL),
    ("neu", UNORDERED | LESS | GREATER),
    ("ltu", UNORDERED | LESS),
    ("leu", UNORDERED | LESS | EQUAL),
    ("gtu", UNORDERED | GREATER),
    ("geu", UNORDERED | GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

type Combine = fn(bool, bool) -> bool;

const COMBINERS: [(&str, Combine); 3] =
    [("and", |a, b| a & b), ("or", |a, b| a | b), ("xor", |a, b| a ^ b)];

#[inline]
fn outcome<T: PartialOrd>(a: T, b: T) -> u8 {
    let ordered = u8::from(a < b) * LESS + u8::from(a == b) * EQUAL + u8::from(a > b) * GREATER;
    if ordered == 0 { UNORDERED } else { ordered }
}

/// The word that `set` gives for a true comparison of one scalar or one half of a pair.
fn truth(of: Type, is_pair: bool) -> u64 {
    match of {
        Type::Float(format) | Type::Pair(format) => format.nearest(1.0),
        _ if is_pair => 0xFFFF,
        _ => u64::MAX,
    }
}

impl Decoder<'_, '_> {
    pub(super) fn comparison(&mut self) -> Result<Operation> {
        let first = self.take_scalar()?;
        match self.opcode {
            "selp" => {
                self.map(
                    [first, first, Type::Predicate],
                    |[a, b, chosen]| {
                        if chosen & 1 == 1 { a } else { b }
                    },
                )
            }
            "slct" => {
                let of = self.take_scalar()?;
                let compare = self.comparer(of, GREATER | EQUAL)?;
                self.map([first, first, of], move |[a, b, c]| if compare(c, 0) { a } else { b })
            }
            "setp" => self.set(None, first),
            _ => self.take_scalar().and_then(|of| self.set(Some(first), of)),
        }
    }

    fn comparer(&mut self, of: Type, wanted: u8) -> Result<impl Fn(u64, u64) -> bool + use<>> {
        let finish = self.take_finish();
        let float = move |format: Format, word| format.value(finish.input(format, word));
        if of == Type::Predicate {
            return Err(self.lacking());
        }
        Ok(move |a, b| {
            let found = match of {
                Type::Float(format) | Type::Pair(format) => {
                    outcome(float(format, a), float(format, b))
                }
                Type::Integer(integer) => outcome(integer.key(a), integer.key(b)),
                Type::Predicate => UNORDERED,
            };
            found & wanted != 0
        })
    }

    /// `set`, which has the type of its result, or `setp`.
    fn set(&mut self, result: Option<Type>, of: Type) -> Result<Operation> {
        let wanted = self.require(&COMPARISONS)?;
        let (combine, operands) = (self.choose(&COMBINERS), &self.written.operands);
        let (targets, [a, b], other) = match (&operands[..], combine) {
            ([to, from @ ..], None) => (self.targets(to)?, self.sources(from, [of; 2])?, None),
            ([to, from @ .., other], Some(combine)) => {
                let other = Some((combine, self.predicate(other)?));
                (self.targets(to)?, self.sources(from, [of; 2])?, other)
            }
            _ => return Err(self.lacking()),
        };
        if let (None, None, Type::Integer(integer), [target, Register::SINK]) =
            (result, other, of, targets)
        {
            let holds = move |a, b| outcome(Integer::key(integer, a), integer.key(b)) & wanted != 0;
            return Ok(compute([target], [a, b], move |[a, b]| [holds(a, b).into()]));
        }

        let (compare, is_pair) = (self.comparer(of, wanted)?, matches!(of, Type::Pair(_)));
        let truth = result.map(|result| truth(result, is_pair));
        let c = other.map_or(a, |(_, predicate)| predicate.source);
        Ok(compute(targets, [a, b, c], move |[a, b, c]| {
            let first = compare(a, b);
            let second = if is_pair { compare(a >> 16, b >> 16) } else { !first };
            let [first, second] = [first, second].map(|holds| {
                u64::from(other.map_or(holds, |(combine, other)| combine(holds, other.holds(c))))
            });
            match truth {
                None => [first, second],
                Some(truth) if is_pair => [(first * truth) | (second * truth) << 16, 0],
                Some(truth) => [first * truth, 0],
            }
        }))
    }
}
