//! What a module's functions share while it loads, and what each of them uses.

use super::names::Symbol;
use crate::instruction::Instruction;
use crate::registers::{LANES, Row, Source};
use crate::variables::SharedLayout;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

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

    pub(super) fn constant(&mut self, word: u64) -> Source {
        Source::Constant(*self.constant_rows.entry(word).or_insert_with(|| {
            self.constants.push([word; LANES]);
            self.constants.len() as u32 - 1
        }))
    }
}
