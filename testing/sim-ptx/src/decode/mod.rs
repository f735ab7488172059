//! Turns a function's statements into instructions, with its names resolved.

mod bits;
mod compare;
mod control;
mod convert;
mod decoder;
mod float;
mod integer;
mod memory;
mod names;

use crate::LoadError;
use crate::instruction::{Callee, Instruction, Operation, Pc};
use crate::registers::{LANES, Row, Source};
use crate::syntax::{self, Statement};
use crate::variables::SharedLayout;
use decoder::Decoder;
use names::Names;
pub(crate) use names::Symbol;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

type Result<T> = std::result::Result<T, LoadError>;

/// What all functions of a module share while it loads.
pub(crate) struct Linker<'a> {
    pub(crate) symbols: FxHashMap<&'a str, Symbol<'a>>,
    pub(crate) shared: SharedLayout,
    pub(crate) code: Vec<Instruction>,
    pub(crate) constants: Vec<Row>,
    constant_rows: FxHashMap<u64, u32>,
}

/// What a function's instructions name.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) slots: BTreeSet<usize>,
    pub(crate) functions: BTreeSet<usize>,
    pub(crate) calls_indirectly: bool,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(shared: SharedLayout) -> Self {
        let (symbols, constant_rows) = Default::default();
        Self { symbols, shared, code: Vec::new(), constants: Vec::new(), constant_rows }
    }

    fn constant(&mut self, word: u64) -> Source {
        Source::Constant(*self.constant_rows.entry(word).or_insert_with(|| {
            self.constants.push([word; LANES]);
            self.constants.len() as u32 - 1
        }))
    }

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
