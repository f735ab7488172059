//! Moves, and conversions of numbers and addresses.

use super::decoder::{Decoder, compute};
use super::float::ROUNDINGS;
use crate::address::{self, Space};
use crate::error::Result;
use crate::float::Format;
use crate::instruction::Operation;
use crate::registers::{Register, Source};
use crate::syntax::Operand;
use crate::types::{Integer, Type};
use rustc_apfloat::Round;

type ToWhole = fn(f64) -> f64;

const TO_WHOLE: [(&str, ToWhole); 4] =
    [("rni", f64::round_ties_even), ("rzi", f64::trunc), ("rmi", f64::floor), ("rpi", f64::ceil)];

const CLOCKS: [&str; 3] = ["%clock", "%clock64", "%globaltimer"];

fn to_integer(value: f64, from: Format, to: Integer) -> u64 {
    match value.is_nan() {
        false => to.saturate(value as i128),
        true if from == Format::Double || to.bits == 64 => to.extend(1 << (to.bits - 1)),
        true => 0,
    }
}

/// An equal part of a word, for packing and unpacking.
fn part_of(whole: Type, parts: usize) -> Integer {
    Integer { bits: whole.bits().div_ceil(parts as u32), is_signed: false }
}

impl<'a> Decoder<'_, 'a> {
    pub(super) fn mov(&mut self) -> Result<Operation> {
        let (of, [to, from]) = (self.take_type()?, self.operands()?);
        if of.bits() == 128 {
            let (targets, sources) = (self.halves(to)?, self.halves(from)?);
            return Ok(compute(targets, sources.map(Source::Register), |words| words));
        }
        match (to, from) {
            (_, Operand::Name(name, 0)) if CLOCKS.contains(name) => {
                self.target(to).map(Operation::Clock)
            }
            (Operand::List(parts), _) if parts.len() == 2 => self.unpack::<2>(of, parts, from),
            (Operand::List(parts), _) if parts.len() == 4 => self.unpack::<4>(of, parts, from),
            (_, Operand::List(parts)) if parts.len() == 2 => self.pack::<2>(of, to, parts),
            (_, Operand::List(parts)) => self.pack::<4>(of, to, parts),
            _ => {
                let (source, offset) = self.sum(from, of)?;
                Ok(compute([self.target(to)?], [source], move |[word]| [word.wrapping_add(offset)]))
            }
        }
    }

    /// The two rows of a 128-bit register, or two registers in braces.
    pub(super) fn halves(&mut self, operand: &Operand<'a>) -> Result<[Register; 2]> {
        match operand {
            Operand::List(parts) if parts.len() == 2 => {
                Ok([self.target(&parts[0])?, self.target(&parts[1])?])
            }
            whole => self.target(whole).map(|low| match low {
                Register::SINK => [low; 2],
                _ => [low, Register(low.0 + 1)],
            }),
        }
    }

    fn pack<const N: usize>(
        &mut self,
        of: Type,
        to: &Operand<'a>,
        parts: &[Operand<'a>],
    ) -> Result<Operation> {
        let part = part_of(of, N);
        let sources = self.sources(parts, [Type::Integer(part); N])?;
        Ok(compute([self.target(to)?], sources, move |words| {
            [words.iter().rfold(0, |high, &word| high << part.bits | part.truncate(word))]
        }))
    }

    fn unpack<const N: usize>(
        &mut self,
        of: Type,
        parts: &[Operand<'a>],
        from: &Operand<'a>,
    ) -> Result<Operation> {
        let (bits, mut targets) = (part_of(of, N).bits as usize, [Register::SINK; N]);
        for (target, part) in targets.iter_mut().zip(parts) {
            *target = self.target(part)?;
        }
        let source = self.source(from, of)?;
        Ok(compute(targets, [source], move |[word]| std::array::from_fn(|at| word >> (at * bits))))
    }

    /// `cvta` and `isspacep`.
    pub(super) fn address_space(&mut self) -> Result<Operation> {
        let space = self.take_with(Space::named).ok_or_else(|| self.lacking())?;
        if self.opcode == "isspacep" {
            return self.map([Type::U64], move |[generic]| space.holds(generic).into());
        }
        let (of, [to, from]) = (self.take_scalar()?, self.operands()?);
        let (target, (source, offset)) = (self.target(to)?, self.sum(from, of)?);
        let leaves_window = self.take("to") && matches!(space, Space::Shared | Space::Local);
        Ok(compute([target], [source], move |[word]| {
            let word = word.wrapping_add(offset);
            [if leaves_window { address::offset(word) } else { space.to_generic(word) }]
        }))
    }

    pub(super) fn convert(&mut self) -> Result<Operation> {
        let (to, from) = (self.take_scalar()?, self.take_scalar()?);
        match (to, from) {
            (Type::Integer(to), Type::Integer(of)) if self.take("sat") => {
                self.map([from], move |[a]| to.saturate(of.value(a)))
            }
            (Type::Integer(to), Type::Integer(of)) => {
                self.map([from], move |[a]| to.extend(of.extend(a)))
            }
            (Type::Integer(to), Type::Float(of)) => {
                let (to_whole, finish) = (self.require(&TO_WHOLE)?, self.take_finish());
                self.map([from], move |[a]| {
                    to_integer(to_whole(of.value(finish.input(of, a))), of, to)
                })
            }
            (Type::Float(to), Type::Integer(of)) => {
                let (round, finish) = (self.require(&ROUNDINGS)?, self.take_finish());
                self.map([from], move |[a]| finish.output(to, to.round_integer(of.value(a), round)))
            }
            (Type::Float(to), Type::Float(of)) => {
                let convert = self.between_floats(to, of);
                self.map([from], move |[a]| convert(a))
            }
            (Type::Pair(to), Type::Float(of)) => {
                let convert = self.between_floats(to, of);
                self.map([from; 2], move |[high, low]| convert(high) << 16 | convert(low))
            }
            _ => Err(self.lacking()),
        }
    }

    fn between_floats(&mut self, to: Format, from: Format) -> impl Fn(u64) -> u64 + use<> {
        let to_whole = self.choose(&TO_WHOLE).unwrap_or(|value| value);
        let round = self.choose(&ROUNDINGS).unwrap_or(Round::NearestTiesToEven);
        // Here `ftz` applies only to the side that is a single.
        let (flushes, finish) = (self.take("ftz"), self.take_finish());
        let flush = move |format: Format, word| match format {
            Format::Single if flushes => format.flush(word),
            _ => word,
        };
        move |word| {
            finish.output(to, flush(to, to.round(to_whole(from.value(flush(from, word))), round)))
        }
    }
}
