//! One instruction's modifiers and operands. Each family of opcodes takes the modifiers that it
//! implements, and one that is left over refuses the instruction.

use super::linker::{Linker, Uses};
use super::names::{Names, Symbol};
use crate::LoadError;
use crate::address::FUNCTIONS;
use crate::error::Result;
use crate::instruction::{Instruction, Operation, Predicate};
use crate::registers::{Register, SPECIALS, Source};
use crate::syntax::{self, Operand};
use crate::types::{Integer, Type};

pub(super) struct Decoder<'d, 'a> {
    pub(super) linker: &'d mut Linker<'a>,
    pub(super) uses: &'d mut Uses,
    names: &'d Names<'d, 'a>,
    scope: usize,
    pub(super) written: &'d syntax::Instruction<'a>,
    /// Without its modifiers.
    pub(super) opcode: &'a str,
    pub(super) modifiers: Vec<&'a str>,
}

/// An instruction that sets registers to a function of others.
pub(super) fn compute<const IN: usize, const OUT: usize>(
    targets: [Register; OUT],
    sources: [Source; IN],
    function: impl Fn([u64; IN]) -> [u64; OUT] + Send + Sync + 'static,
) -> Operation {
    Operation::Compute(Box::new(move |registers, mask| {
        registers.map(mask, targets, sources, &function);
    }))
}

impl<'d, 'a> Decoder<'d, 'a> {
    pub(super) fn new(
        linker: &'d mut Linker<'a>,
        names: &'d Names<'d, 'a>,
        uses: &'d mut Uses,
        scope: usize,
        written: &'d syntax::Instruction<'a>,
    ) -> Self {
        let mut parts = written.opcode.split('.');
        let opcode = parts.next().unwrap_or_default();
        Self { linker, uses, names, scope, written, opcode, modifiers: parts.collect() }
    }

    pub(super) fn decode(mut self) -> Result<Instruction> {
        let guard = self.written.guard.as_ref().map(|guard| self.predicate(guard)).transpose()?;
        let is_float = matches!(
            self.modifiers.iter().rev().find_map(|it| Type::named(it)),
            Some(Type::Float(_) | Type::Pair(_))
        );
        let operation = match self.opcode {
            "mov" => self.mov(),
            "cvt" => self.convert(),
            "cvta" | "isspacep" => self.address_space(),
            "setp" | "set" | "selp" | "slct" => self.comparison(),
            "ld" | "ldu" | "st" | "atom" | "red" | "fence" | "membar" | "prefetch"
            | "prefetchu" | "alloca" | "stacksave" | "stackrestore" => self.memory(),
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => {
                self.control()
            }
            "bar" | "barrier" if !self.modifiers.contains(&"warp") => self.barrier(),
            "bar" | "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => self.exchange(),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc"
            | "clz" | "brev" | "bfind" | "fns" | "bfe" | "bfi" | "bmsk" | "szext" | "prmt" => {
                self.bitwise()
            }
            _ if is_float => self.float(),
            _ => self.integer(),
        }?;
        if !self.modifiers.is_empty() {
            return Err(self.lacking());
        }
        Ok(Instruction { guard, operation, line: self.written.line })
    }

    pub(super) fn lacking(&self) -> LoadError {
        LoadError::unsupported(self.written.line, self.written.opcode)
    }

    pub(super) fn invalid(&self, why: impl std::fmt::Display) -> LoadError {
        LoadError::invalid(self.written.line, format_args!("in `{}`, {why}", self.written.opcode))
    }

    /// Takes the first modifier that `named` knows.
    pub(super) fn take_with<T>(&mut self, named: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, found) = (0..).zip(&self.modifiers).find_map(|(at, it)| Some((at, named(it)?)))?;
        self.modifiers.remove(at);
        Some(found)
    }

    pub(super) fn take(&mut self, modifier: &str) -> bool {
        self.choose(&[(modifier, ())]).is_some()
    }

    pub(super) fn choose<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.take_with(|modifier| table.iter().find(|row| row.0 == modifier).map(|row| row.1))
    }

    pub(super) fn require<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        self.choose(table).ok_or_else(|| self.lacking())
    }

    pub(super) fn take_type(&mut self) -> Result<Type> {
        self.take_with(Type::named).ok_or_else(|| self.lacking())
    }

    /// Takes a type that fits one register.
    pub(super) fn take_scalar(&mut self) -> Result<Type> {
        Some(self.take_type()?).filter(|of| of.bits() <= 64).ok_or_else(|| self.lacking())
    }

    pub(super) fn take_integer(&mut self) -> Result<Integer> {
        let Type::Integer(integer) = self.take_scalar()? else { return Err(self.lacking()) };
        Ok(integer)
    }

    pub(super) fn operands<const N: usize>(&self) -> Result<&'d [Operand<'a>; N]> {
        let Self { written, .. } = *self;
        let name = || format!("{} with {} operands", written.opcode, written.operands.len());
        written.operands[..].try_into().map_err(|_| LoadError::unsupported(written.line, &name()))
    }

    pub(super) fn symbol(&mut self, name: &str) -> Result<Symbol<'a>> {
        let found = self.names.find(self.scope, name);
        match found.or_else(|| self.linker.symbols.get(name).cloned()) {
            Some(symbol) => {
                match symbol {
                    Symbol::Shared(slot) => _ = self.uses.slots.insert(slot),
                    Symbol::Function(index) => _ = self.uses.functions.insert(index),
                    _ => {}
                }
                Ok(symbol)
            }
            // It may be a special register.
            None if name.starts_with('%') => Err(LoadError::unsupported(self.written.line, name)),
            None => Err(self.invalid(format_args!("`{name}` is not defined"))),
        }
    }

    /// The value of an operand that may name a variable, as a source and an offset.
    pub(super) fn sum(&mut self, operand: &Operand<'a>, of: Type) -> Result<(Source, u64)> {
        let (name, offset) = match *operand {
            Operand::Literal(literal) => return Ok((self.linker.constant(literal.bits(of)), 0)),
            Operand::Name(name, offset) => (name, offset),
            _ => return Err(self.invalid("an operand is no register, name or number")),
        };
        if let Some(index) = SPECIALS.iter().position(|special| *special == name) {
            return Ok((Source::Special(index as u32), offset));
        }
        let address = match self.symbol(name)? {
            Symbol::Register(register) => return Ok((Source::Register(register), offset)),
            Symbol::Frame(range) => {
                return Ok((Source::Register(Register::FRAME), range.start.wrapping_add(offset)));
            }
            Symbol::Fixed(address) => address,
            Symbol::Shared(slot) => self.linker.shared.0[slot].start,
            Symbol::Function(index) => FUNCTIONS + index as u64,
            Symbol::Label(_) | Symbol::BranchTargets(_) => {
                return Err(self.invalid(format_args!("`{name}` has no value")));
            }
        };
        Ok((self.linker.constant(address.wrapping_add(offset)), 0))
    }

    pub(super) fn source(&mut self, operand: &Operand<'a>, of: Type) -> Result<Source> {
        match self.sum(operand, of)? {
            (source, 0) => Ok(source),
            _ => Err(self.invalid("an operand cannot have an offset")),
        }
    }

    /// Decodes consecutive operands, of these types.
    pub(super) fn sources<const N: usize>(
        &mut self,
        operands: &[Operand<'a>],
        types: [Type; N],
    ) -> Result<[Source; N]> {
        if operands.len() != N {
            let name = format!("{} with {} sources", self.written.opcode, operands.len());
            return Err(LoadError::unsupported(self.written.line, &name));
        }
        let mut sources = [Source::Register(Register::SINK); N];
        for ((source, operand), of) in sources.iter_mut().zip(operands).zip(types) {
            *source = self.source(operand, of)?;
        }
        Ok(sources)
    }

    pub(super) fn target(&mut self, operand: &Operand<'a>) -> Result<Register> {
        match *operand {
            Operand::Name("_", 0) => Ok(Register::SINK),
            Operand::Name(name, 0) => match self.symbol(name)? {
                Symbol::Register(register) => Ok(register),
                _ => Err(self.invalid(format_args!("`{name}` is no register"))),
            },
            _ => Err(self.invalid("the result must go to a register")),
        }
    }

    /// A result that may have a second after a bar.
    pub(super) fn targets(&mut self, operand: &Operand<'a>) -> Result<[Register; 2]> {
        match operand {
            Operand::Both(both) => Ok([self.target(&both[0])?, self.target(&both[1])?]),
            only => Ok([self.target(only)?, Register::SINK]),
        }
    }

    pub(super) fn predicate(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        let (operand, is_negated) = match *operand {
            Operand::Not(name) => (&Operand::Name(name, 0), true),
            _ => (operand, false),
        };
        Ok(Predicate { source: self.source(operand, Type::Predicate)?, is_negated })
    }

    /// The usual operands: a target, and then sources of these types.
    pub(super) fn usual<const N: usize>(
        &mut self,
        types: [Type; N],
    ) -> Result<(Register, [Source; N])> {
        let (target, sources) =
            self.written.operands.split_first().ok_or_else(|| self.lacking())?;
        let sources = self.sources(sources, types)?;
        Ok((self.target(target)?, sources))
    }

    /// An instruction with the usual operands.
    pub(super) fn map<const N: usize>(
        &mut self,
        types: [Type; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let (target, sources) = self.usual(types)?;
        Ok(compute([target], sources, move |words| [function(words)]))
    }
}
