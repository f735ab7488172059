//! Loads, stores, atomics, fences and the stack.

use super::decoder::{Decoder, compute};
use super::names::Symbol;
use crate::address::{SHARED, Space};
use crate::error::Result;
use crate::float::{Arithmetic, Format};
use crate::instruction::{Access, Atomic, AtomicKind, Instruction, Operation, Reduction, Update};
use crate::race::{Scope, Semantics};
use crate::registers::{Register, Source};
use crate::syntax::{Literal, Operand};
use crate::types::{Integer, Type};
use rustc_apfloat::Round;

const SEMANTICS: [(&str, Semantics); 7] = [
    ("weak", Semantics::Weak),
    ("volatile", Semantics::Relaxed),
    ("relaxed", Semantics::Relaxed),
    ("acquire", Semantics::Acquire),
    ("release", Semantics::Release),
    ("acq_rel", Semantics::AcquireRelease),
    ("sc", Semantics::AcquireRelease),
];

/// A cluster has one block here.
const SCOPES: [(&str, Scope); 5] = [
    ("cta", Scope::Block),
    ("cluster", Scope::Block),
    ("gpu", Scope::Device),
    ("gl", Scope::Device),
    ("sys", Scope::System),
];

/// Modifiers that change no result.
fn is_cache_hint(modifier: &str) -> bool {
    ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "mmio"].contains(&modifier)
        || modifier.starts_with("L1")
        || modifier.starts_with("L2")
}

/// For an atomic that the hardware lacks, clang emits a plain load and a loop of `atom.cas`. That
/// load is only a first guess, so it counts as relaxed and races with no other atomic.
pub(super) fn mark_first_guesses(code: &mut [Instruction]) {
    let mut swapped = Vec::new();
    for instruction in code.iter_mut().rev() {
        let place = |access: &Access| (access.space, access.base, access.offset);
        match &mut instruction.operation {
            Operation::Atomic(atomic) if atomic.kind == AtomicKind::CompareAndSwap => {
                swapped.push(place(&atomic.access));
            }
            Operation::Load(access, _) if access.semantics == Semantics::Weak => {
                if swapped.contains(&place(access)) {
                    (access.semantics, access.scope) = (Semantics::Relaxed, Scope::System);
                }
            }
            Operation::Branch(_) if instruction.guard.is_none() => {}
            Operation::Compute(_) | Operation::Fence(..) => {}
            _ => swapped.clear(),
        }
    }
}

fn add_floats(of: Type, format: Format, flushes: bool, a: u64, b: u64) -> u64 {
    let flush = |word| if flushes { format.flush(word) } else { word };
    let add = |a, b| {
        flush(format.compute(Arithmetic::Add, [flush(a), flush(b), 0], Round::NearestTiesToEven))
    };
    if of == Type::Pair(format) { add(a, b) | add(a >> 16, b >> 16) << 16 } else { add(a, b) }
}

/// An update of a word of up to 64 bits, with one operand.
fn always(update: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Update {
    Box::new(move |found, [operand, _]| Some(update(found as u64, operand as u64).into()))
}

impl<'a> Decoder<'_, 'a> {
    pub(super) fn memory(&mut self) -> Result<Operation> {
        self.modifiers.retain(|modifier| !is_cache_hint(modifier));
        match self.opcode {
            "ld" | "ldu" => {
                let (of, count, [to, at]) =
                    (self.take_type()?, self.take_width(), self.operands()?);
                let access = self.access(at, of, Semantics::Weak, Scope::System)?;
                Ok(Operation::Load(access, self.elements(to, of, count, Self::target)?))
            }
            "st" => {
                let (of, count, [at, from]) =
                    (self.take_type()?, self.take_width(), self.operands()?);
                let access = self.access(at, of, Semantics::Weak, Scope::System)?;
                Ok(Operation::Store(access, self.values(from, of, count)?))
            }
            "atom" | "red" => self.atomic().map(Operation::Atomic),
            "fence" | "membar" => {
                let semantics = self.choose(&SEMANTICS[3..]).unwrap_or(Semantics::AcquireRelease);
                Ok(Operation::Fence(semantics, self.require(&SCOPES)?))
            }
            "prefetch" | "prefetchu" => {
                self.take_with(Space::named);
                Ok(compute([], [], |[]| []))
            }
            _ => self.stack(),
        }
    }

    fn stack(&mut self) -> Result<Operation> {
        let of = self.take_scalar()?;
        let (to, bytes, align) = match (self.opcode, &self.written.operands[..]) {
            ("stacksave", [to]) => return self.target(to).map(Operation::SaveStack),
            ("stackrestore", [from]) => return self.source(from, of).map(Operation::RestoreStack),
            ("alloca", [to, bytes]) => (to, bytes, 0),
            ("alloca", [to, bytes, Operand::Literal(Literal::Integer(align))]) => {
                (to, bytes, *align)
            }
            _ => return Err(self.lacking()),
        };
        let (address, bytes) = (self.target(to)?, self.source(bytes, of)?);
        Ok(Operation::Allocate { address, bytes, align: align.clamp(16, 1 << 23) })
    }

    fn take_width(&mut self) -> usize {
        self.choose(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    /// The parts of a vector, the two halves of a 128-bit register, or one scalar.
    fn elements<T: From<Register>>(
        &mut self,
        operand: &Operand<'a>,
        of: Type,
        count: usize,
        decode: impl Fn(&mut Self, &Operand<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        match operand {
            _ if of.bits() == 128 && count == 1 => Ok(self.halves(operand)?.map(T::from).into()),
            _ if of.bytes() * count as u64 > 32 || of.bits() == 128 => Err(self.lacking()),
            Operand::List(parts) if parts.len() == count => {
                parts.iter().map(|it| decode(self, it)).collect()
            }
            _ if count == 1 => Ok(vec![decode(self, operand)?]),
            _ => Err(self.invalid("a vector has the wrong length")),
        }
    }

    fn values(&mut self, operand: &Operand<'a>, of: Type, count: usize) -> Result<Vec<Source>> {
        self.elements(operand, of, count, |decoder, part| decoder.source(part, of))
    }

    /// The last two are what applies unless a modifier says otherwise.
    fn access(
        &mut self,
        at: &Operand<'a>,
        of: Type,
        semantics: Semantics,
        scope: Scope,
    ) -> Result<Access> {
        let Operand::Address(inside) = at else {
            return Err(self.invalid("an address has no brackets"));
        };
        let [inside] = &inside[..] else { return Err(self.lacking()) };
        let space = self.take_with(Space::named).unwrap_or(Space::Generic);
        let (base, mut offset) = self.sum(inside, Type::U64)?;
        if let (Space::Generic, Operand::Name(name, _)) = (space, inside)
            && matches!(self.symbol(name)?, Symbol::Shared(_))
        {
            offset += SHARED;
        }
        let element = match of {
            Type::Integer(integer) => Integer { bits: integer.bits.min(64), ..integer },
            Type::Predicate => return Err(self.lacking()),
            _ => Integer { bits: of.bits(), is_signed: false },
        };
        let semantics = self.choose(&SEMANTICS).unwrap_or(semantics);
        Ok(Access {
            space,
            base,
            offset,
            element,
            semantics,
            scope: self.choose(&SCOPES).unwrap_or(scope),
        })
    }

    fn atomic(&mut self) -> Result<Atomic> {
        let of = self.take_type()?;
        let (to, at, values) = match (self.opcode, &self.written.operands[..]) {
            ("atom", [to, at, values @ ..]) => (to, at, values),
            ("red", [at, values @ ..]) => (&Operand::Name("_", 0), at, values),
            _ => return Err(self.lacking()),
        };
        let access = self.access(at, of, Semantics::Relaxed, Scope::Device)?;
        let (kind, update) = self.update(of, &access)?;
        let operands = match (values, kind == AtomicKind::CompareAndSwap) {
            ([expected, new], true) => [self.values(expected, of, 1)?, self.values(new, of, 1)?],
            ([value], false) => [self.values(value, of, 1)?, Vec::new()],
            _ => return Err(self.lacking()),
        };
        Ok(Atomic {
            access,
            kind,
            found: self.elements(to, of, 1, Self::target)?,
            operands,
            update,
        })
    }

    fn update(&mut self, of: Type, access: &Access) -> Result<(AtomicKind, Update)> {
        if self.take("cas") {
            let swap: Update =
                Box::new(|found, [expected, new]| (found == expected).then_some(new));
            return Ok((AtomicKind::CompareAndSwap, swap));
        }
        if self.take("exch") {
            return Ok((AtomicKind::Exchange, Box::new(|_, [new, _]| Some(new))));
        }
        let update = match of {
            Type::Float(format) | Type::Pair(format) if self.take("add") => {
                let keeps_subnormals = self.take("noftz") || access.space == Space::Shared;
                let flushes = format == Format::Single && !keeps_subnormals;
                always(move |found, operand| add_floats(of, format, flushes, found, operand))
            }
            Type::Integer(Integer::U32) if self.take("inc") => {
                always(|found, top| if found >= top { 0 } else { found + 1 })
            }
            Type::Integer(Integer::U32) if self.take("dec") => {
                always(|found, top| if found == 0 || found > top { top } else { found - 1 })
            }
            Type::Integer(integer) if integer.bits <= 64 => {
                let reduction = self.require(&Reduction::NAMES)?;
                always(move |found, operand| reduction.apply(integer, found, operand))
            }
            _ => return Err(self.lacking()),
        };
        Ok((AtomicKind::Arithmetic, update))
    }
}
