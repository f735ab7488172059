//! Prints a module. The names that it makes up start with `$` or `%`, which no kernel's does.

use super::instruction::{Instruction, Kind, Operand, Program, Register, unsigned};
use super::memory::alignment;
use crate::{Kernel, Parameter, Space, Type};
use std::cmp::Reverse;
use std::fmt::{Result, Write};

/// The type and the prefix of each class of registers. Integers and floats share theirs.
const CLASSES: [(&str, &str); 3] = [("pred", "%p"), ("b32", "%r"), ("b64", "%rd")];

/// A block has 65,536 registers, and a thread has fewer than 256.
const THREADS_THAT_ALWAYS_FIT: u32 = 256;

pub(super) fn print(kernel: &Kernel, program: &Program) -> String {
    let mut printer = Printer {
        text: String::with_capacity(512 + 40 * program.code.len()),
        types: &program.registers,
        numbers: vec![None; program.registers.len()],
        counts: [0; 3],
    };
    printer.module(kernel, &program.code).expect("writing to a string cannot fail");
    printer.text
}

struct Printer<'a> {
    text: String,
    types: &'a [Type],
    /// By register: its number in its class, given at its first mention.
    numbers: Vec<Option<u32>>,
    /// By class.
    counts: [u32; 3],
}

impl Printer<'_> {
    fn module(&mut self, kernel: &Kernel, code: &[Instruction]) -> Result {
        for instruction in code {
            self.instruction(instruction)?;
        }
        let body = std::mem::take(&mut self.text);
        self.text.reserve(1024 + body.len());
        self.declarations(kernel)?;
        writeln!(self.text, "\n{body}}}")
    }

    fn declarations(&mut self, kernel: &Kernel) -> Result {
        let text = &mut self.text;
        text.push_str(".version 6.0\n.target sm_70\n.address_size 64\n\n");
        write!(text, ".visible .entry {}(", kernel.name)?;
        for (position, parameter) in kernel.parameters.iter().enumerate() {
            text.push_str(if position == 0 { "\n\t.param ." } else { ",\n\t.param ." });
            match parameter {
                Parameter::Scalar(of) => text.push_str(unsigned(*of)),
                Parameter::Buffer { align, .. } => write!(text, "u64 .ptr .global .align {align}")?,
            }
            write!(text, " $parameter{position}")?;
        }
        text.push_str("\n)\n");
        // A compiler that knows the block's size spills registers to fit more blocks at once.
        if kernel.threads > THREADS_THAT_ALWAYS_FIT {
            writeln!(text, ".reqntid {}, 1, 1", kernel.threads)?;
        }
        text.push_str("{\n");
        for ((of, prefix), count) in CLASSES.iter().zip(self.counts).filter(|it| it.1 > 0) {
            writeln!(text, "\t.reg .{of} {prefix}<{count}>;")?;
        }
        // The most aligned come first, so that they need no padding.
        let mut arrays = Vec::from_iter(kernel.arrays.iter().enumerate());
        arrays.sort_by_key(|(_, array)| Reverse(alignment(array)));
        for (number, array) in arrays {
            let space = if array.space == Space::Block { "shared" } else { "local" };
            let (align, of) = (alignment(array), unsigned(array.element));
            writeln!(text, "\t.{space} .align {align} .{of} $array{number}[{}];", array.len)?;
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result {
        let Instruction { kind, guard, opcode, targets, location, sources } = instruction;
        if let Kind::Label(label) = kind {
            return writeln!(self.text, "$L{label}:");
        }
        self.text.push('\t');
        if let Some(guard) = guard {
            self.text.push('@');
            self.operand(Operand::Condition(*guard))?;
            self.text.push(' ');
        }
        let length = match kind {
            Kind::Load(_) | Kind::Store(_) => targets.len() + sources.len(),
            _ => 1,
        };
        for part in opcode[..3].iter().filter(|part| !part.is_empty()) {
            self.text.extend([part, "."]);
        }
        if length > 1 {
            write!(self.text, "v{length}.")?;
        }
        self.text.push_str(opcode[3]);

        let mut separator = " ";
        self.list(&mut separator, length, targets.iter().copied().map(Operand::Register))?;
        if let Some(location) = location {
            self.text.extend([std::mem::replace(&mut separator, ", "), "["]);
            self.operand(location.base)?;
            if location.offset != 0 {
                write!(self.text, "+{}", location.offset)?;
            }
            self.text.push(']');
        }
        self.list(&mut separator, length, sources.iter().copied())?;
        if let Kind::Branch(label) = kind {
            write!(self.text, " $L{label}")?;
        }
        self.text.write_str(";\n")
    }

    /// Prints operands, in braces if they are a vector of this length.
    fn list(
        &mut self,
        separator: &mut &str,
        length: usize,
        operands: impl Iterator<Item = Operand>,
    ) -> Result {
        for (at, operand) in operands.enumerate() {
            self.text.push_str(std::mem::replace(separator, ", "));
            if length > 1 && at == 0 {
                self.text.push('{');
            }
            self.operand(operand)?;
            if length > 1 && at == length - 1 {
                self.text.push('}');
            }
        }
        Ok(())
    }

    fn operand(&mut self, operand: Operand) -> Result {
        let text = &mut self.text;
        match operand {
            Operand::Register(register) => self.register(register),
            Operand::Condition(condition) => {
                text.push_str(if condition.is_negated { "!" } else { "" });
                self.register(condition.register)
            }
            Operand::Constant(Type::F32, bits) => write!(text, "0f{bits:08X}"),
            Operand::Constant(Type::F64, bits) => write!(text, "0d{bits:016X}"),
            Operand::Constant(Type::I32, bits) => write!(text, "{}", bits as i32),
            Operand::Constant(Type::I64 | Type::Bool, bits) => write!(text, "{}", bits as i64),
            Operand::Parameter(position) => write!(text, "$parameter{position}"),
            Operand::Array(number) => write!(text, "$array{number}"),
            Operand::Special(name) => text.write_str(name),
        }
    }

    fn register(&mut self, Register(register): Register) -> Result {
        let class = match self.types[register] {
            Type::Bool => 0,
            Type::I32 | Type::F32 => 1,
            Type::I64 | Type::F64 => 2,
        };
        let number = *self.numbers[register].get_or_insert_with(|| {
            self.counts[class] += 1;
            self.counts[class] - 1
        });
        self.text.push_str(CLASSES[class].1);
        write!(self.text, "{number}")
    }
}
