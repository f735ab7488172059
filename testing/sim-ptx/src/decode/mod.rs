//! Turns a function's statements into instructions, with its names resolved.

mod bits;
mod compare;
mod control;
mod convert;
mod decoder;
mod float;
mod integer;
mod linker;
mod memory;
mod names;

use crate::error::Result;
use crate::instruction::{Callee, Instruction, Operation, Pc};
use crate::syntax::{self, Statement};
use decoder::Decoder;
pub(crate) use linker::{Linker, Uses};
use names::Names;
pub(crate) use names::Symbol;

impl<'a> Linker<'a> {
    /// Appends a function's code.
    pub(crate) fn decode(
        &mut self,
        written: &syntax::Function<'a>,
        body: &[Statement<'a>],
    ) -> Result<(Callee, Uses)> {
        let entry = self.code.len();
        let (names, function) = Names::declare(written, body, entry as Pc, &mut self.shared)?;
        let mut uses = Uses::default();
        for &(scope, instruction) in &names.instructions {
            let decoded = Decoder::new(self, &names, &mut uses, scope, instruction).decode()?;
            self.code.push(decoded);
        }
        self.code.push(Instruction {
            guard: None,
            operation: Operation::Return,
            line: written.line,
        });
        memory::mark_first_guesses(&mut self.code[entry..]);
        Ok((Callee::Function(function), uses))
    }
}
