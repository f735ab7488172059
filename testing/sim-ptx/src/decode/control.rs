//! Branches, calls, barriers, and the instructions at which a warp's lanes meet.

use super::decoder::Decoder;
use super::names::Symbol;
use crate::error::Result;
use crate::instruction::{
    Barrier, BarrierRole, Call, Exchange, ExchangeKind, Operation, Pc, Reduction, Shuffle, VoteMode,
};
use crate::registers::{Register, Source, lanes};
use crate::syntax::Operand;
use crate::types::Type;
use std::ops::Range;

const SHUFFLES: [(&str, Shuffle); 4] = [
    ("up", Shuffle::Up),
    ("down", Shuffle::Down),
    ("bfly", Shuffle::Butterfly),
    ("idx", Shuffle::Index),
];

impl<'a> Decoder<'_, 'a> {
    pub(super) fn control(&mut self) -> Result<Operation> {
        self.take("uni");
        match (self.opcode, &self.written.operands[..]) {
            ("bra", [Operand::Name(label, 0)]) => self.label(label).map(Operation::Branch),
            ("brx", [index, Operand::Name(table, 0)]) if self.take("idx") => {
                let Symbol::BranchTargets(labels) = self.symbol(table)? else {
                    return Err(self.invalid(format_args!("`{table}` is no list of targets")));
                };
                let targets =
                    labels.iter().map(|label| self.label(label)).collect::<Result<_>>()?;
                Ok(Operation::BranchTable(self.source(index, Type::U32)?, targets))
            }
            ("call", operands) => self.call(operands).map(Operation::Call),
            ("ret", []) => Ok(Operation::Return),
            ("exit", []) => Ok(Operation::Exit),
            ("trap" | "brkpt", []) => Ok(Operation::Trap),
            ("nanosleep", [_]) if self.take("u32") => Ok(Operation::Sleep),
            _ => Err(self.lacking()),
        }
    }

    fn label(&mut self, name: &str) -> Result<Pc> {
        match self.symbol(name)? {
            Symbol::Label(pc) => Ok(pc),
            _ => Err(self.invalid(format_args!("`{name}` is no label"))),
        }
    }

    fn call(&mut self, operands: &[Operand<'a>]) -> Result<Call> {
        let (results, callee, rest) = match operands {
            [Operand::List(results), callee, rest @ ..] => (&results[..], callee, rest),
            [callee, rest @ ..] => (&[][..], callee, rest),
            [] => return Err(self.lacking()),
        };
        let arguments =
            if let [Operand::List(arguments), ..] = rest { &arguments[..] } else { &[] };
        let callee = self.source(callee, Type::U64)?;
        self.uses.calls_indirectly |= matches!(callee, Source::Register(_));
        Ok(Call {
            callee,
            arguments: self.in_frame(arguments)?,
            result: self.in_frame(results)?.pop(),
        })
    }

    fn in_frame(&mut self, operands: &[Operand<'a>]) -> Result<Vec<Range<u64>>> {
        let range = |operand: &Operand<'a>| {
            if let Operand::Name(name, 0) = operand
                && let Symbol::Frame(range) = self.symbol(name)?
            {
                return Ok(range);
            }
            Err(crate::LoadError::unsupported(self.written.line, "call with registers"))
        };
        operands.iter().map(range).collect()
    }

    pub(super) fn barrier(&mut self) -> Result<Operation> {
        self.take("cta");
        let is_aligned = self.take("aligned") || self.opcode == "bar";
        let (role, operands) = match &self.written.operands[..] {
            operands if self.take("sync") => (BarrierRole::Wait, operands),
            operands if self.take("arrive") => (BarrierRole::Arrive, operands),
            [to, operands @ .., vote] if self.take("red") => {
                self.take_scalar()?;
                let mode = self.require(&[
                    ("popc", VoteMode::Count),
                    ("and", VoteMode::All),
                    ("or", VoteMode::Any),
                ])?;
                (BarrierRole::Reduce(mode, self.target(to)?, self.predicate(vote)?), operands)
            }
            _ => return Err(self.lacking()),
        };
        let (number, threads) = match operands {
            [number] => (self.source(number, Type::U32)?, None),
            both => self
                .sources(both, [Type::U32; 2])
                .map(|[number, threads]| (number, Some(threads)))?,
        };
        Ok(Operation::Barrier(Barrier { number, threads, is_aligned, role }))
    }

    pub(super) fn exchange(&mut self) -> Result<Operation> {
        if self.opcode == "activemask" && self.take("b32") {
            let (target, []) = self.usual([])?;
            return Ok(Operation::Compute(Box::new(move |registers, mask| {
                lanes(mask).for_each(|lane| registers.write(target)[lane] = mask.into());
            })));
        }
        let kind = self.exchange_kind()?;
        let (members, operands) =
            self.written.operands.split_last().ok_or_else(|| self.lacking())?;
        let members = self.source(members, Type::U32)?;
        let (mut inputs, mut is_negated) = ([members; 3], false);
        let outputs = match (kind, operands) {
            (ExchangeKind::Synchronize, []) => [Register::SINK; 2],
            (ExchangeKind::Elect, [to]) => self.targets(to)?,
            (ExchangeKind::Shuffle(_), [to, from @ ..]) => {
                inputs = self.sources(from, [Type::U32; 3])?;
                self.targets(to)?
            }
            (ExchangeKind::Ballot | ExchangeKind::Vote(_), [to, vote]) => {
                let vote = self.predicate(vote)?;
                (inputs[0], is_negated) = (vote.source, vote.is_negated);
                self.targets(to)?
            }
            (_, [to, value]) => {
                inputs[0] = self.source(value, Type::U64)?;
                self.targets(to)?
            }
            _ => return Err(self.lacking()),
        };
        Ok(Operation::Exchange(Exchange { kind, members, inputs, is_negated, outputs }))
    }

    fn exchange_kind(&mut self) -> Result<ExchangeKind> {
        // The forms without it are gone since Volta.
        self.require(&[("sync", ())])?;
        let modes = [("all", VoteMode::All), ("any", VoteMode::Any), ("uni", VoteMode::Uniform)];
        let opcode = self.opcode;
        Ok(match opcode {
            "bar" if self.take("warp") => ExchangeKind::Synchronize,
            "elect" => ExchangeKind::Elect,
            "shfl" if self.take("b32") => ExchangeKind::Shuffle(self.require(&SHUFFLES)?),
            "vote" if self.take("pred") => ExchangeKind::Vote(self.require(&modes)?),
            "vote" if self.take("ballot") && self.take("b32") => ExchangeKind::Ballot,
            "match" if self.take("any") => ExchangeKind::MatchAny(self.take_integer()?),
            "match" if self.take("all") => ExchangeKind::MatchAll(self.take_integer()?),
            "redux" => ExchangeKind::Reduce(self.require(&Reduction::NAMES)?, self.take_integer()?),
            _ => return Err(self.lacking()),
        })
    }
}
