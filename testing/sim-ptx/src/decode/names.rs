//! What the names inside a function stand for, and the layout of its frame.

use crate::LoadError;
use crate::address::{ARGUMENT_BYTES, ARGUMENTS, Space};
use crate::error::Result;
use crate::instruction::{Function, Pc};
use crate::registers::Register;
use crate::syntax::{self, Statement, Variable};
use crate::variables::SharedLayout;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Left free between two variables of a frame.
const GAP: u64 = 64;
/// Far above what compilers emit. It keeps a damaged text from taking all memory.
const MOST_ROWS: u32 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Symbol<'a> {
    /// Something whose generic address is known at load.
    Fixed(u64),
    /// A slot of block memory.
    Shared(usize),
    Function(usize),
    /// Bytes of the running function's frame.
    Frame(Range<u64>),
    Register(Register),
    Label(Pc),
    BranchTargets(Vec<&'a str>),
}

/// Registers that are declared together, as `%r<8>`.
struct Series {
    first: u32,
    count: u32,
    /// A 128-bit register takes two rows.
    rows_each: u32,
}

/// What is declared between a pair of braces.
#[derive(Default)]
struct Scope<'a> {
    outer: Option<usize>,
    symbols: FxHashMap<&'a str, Symbol<'a>>,
    series: FxHashMap<&'a str, Series>,
}

pub(super) struct Names<'t, 'a> {
    scopes: Vec<Scope<'a>>,
    /// Each with its scope.
    pub(super) instructions: Vec<(usize, &'t syntax::Instruction<'a>)>,
}

/// Puts a variable after `end`, which it moves on.
fn place(function: &mut Function, end: &mut u64, variable: &Variable<'_>) -> Range<u64> {
    let start = (*end + GAP).next_multiple_of(variable.align);
    *end = start + variable.bytes;
    function.frame_bytes = function.frame_bytes.max(*end);
    function.frame_align = function.frame_align.max(variable.align);
    start..*end
}

impl<'t, 'a> Names<'t, 'a> {
    pub(super) fn declare(
        written: &'t syntax::Function<'a>,
        body: &'t [Statement<'a>],
        entry: Pc,
        shared: &mut SharedLayout,
    ) -> Result<(Self, Function)> {
        let mut names = Self { scopes: vec![Scope::default()], instructions: Vec::new() };
        let (mut scope, mut rows, mut on_stack) = (0, Register::HIDDEN, Vec::new());
        for statement in body {
            let here = &mut names.scopes[scope];
            match statement {
                Statement::Open => {
                    names.scopes.push(Scope { outer: Some(scope), ..Scope::default() });
                    scope = names.scopes.len() - 1;
                }
                Statement::Close => scope = here.outer.unwrap_or(0),
                &Statement::Registers { name, count, of } => {
                    let (first, rows_each) = (rows, of.bits().div_ceil(64));
                    rows = rows.saturating_add(rows_each.saturating_mul(count.unwrap_or(1)));
                    match count {
                        Some(count) => {
                            _ = here.series.insert(name, Series { first, count, rows_each })
                        }
                        None => _ = here.symbols.insert(name, Symbol::Register(Register(first))),
                    }
                }
                Statement::Variable(variable) => match variable.space {
                    Space::Local | Space::Parameter => on_stack.push((scope, variable)),
                    Space::Shared => {
                        here.symbols.insert(variable.name, Symbol::Shared(shared.add(variable)?));
                    }
                    _ => return Err(LoadError::unsupported(variable.line, "a function's .global")),
                },
                Statement::Label(name) => {
                    here.symbols
                        .insert(name, Symbol::Label(entry + names.instructions.len() as Pc));
                }
                Statement::BranchTargets(name, labels) => {
                    here.symbols.insert(name, Symbol::BranchTargets(labels.clone()));
                }
                Statement::Instruction(instruction) => {
                    names.instructions.push((scope, instruction))
                }
            }
        }
        if rows > MOST_ROWS {
            let why = format!("{} has over {MOST_ROWS} registers", written.name);
            return Err(LoadError::invalid(written.line, why));
        }
        let function = Function { entry, rows: rows as usize, ..names.lay_out(written, &on_stack) };
        Ok((names, function))
    }

    fn lay_out(
        &mut self,
        written: &syntax::Function<'a>,
        on_stack: &[(usize, &Variable<'a>)],
    ) -> Function {
        let (mut function, mut end) = (Function { frame_align: 1, ..Function::default() }, 0);
        let mut keep = |variable: &Variable<'a>| {
            let range = place(&mut function, &mut end, variable);
            self.scopes[0].symbols.insert(variable.name, Symbol::Frame(range.clone()));
            function.variables.push_mut(range).clone()
        };
        let of_calls = written.parameters.iter().filter(|_| !written.is_kernel);
        let parameters = of_calls.map(&mut keep).collect();
        let result = written.result.as_ref().map(&mut keep);
        for (_, variable) in on_stack.iter().filter(|(scope, _)| *scope == 0) {
            keep(variable);
        }
        for (index, parameter) in (0..).zip(&written.parameters).filter(|_| written.is_kernel) {
            let address = ARGUMENTS + index * ARGUMENT_BYTES;
            self.scopes[0].symbols.insert(parameter.name, Symbol::Fixed(address));
        }

        // Each call has its arguments in a scope of its own, so those scopes share one stretch.
        let mut ends = vec![end; self.scopes.len()];
        for &(scope, variable) in on_stack.iter().filter(|(scope, _)| *scope != 0) {
            let mut after = self.chain(scope).map(|outer| ends[outer]).max().unwrap_or(end);
            let range = place(&mut function, &mut after, variable);
            self.scopes[scope].symbols.insert(variable.name, Symbol::Frame(range));
            ends[scope] = after;
        }
        if function.frame_bytes > end {
            function.variables.push(end + GAP..function.frame_bytes);
        }
        Function { parameters, result, ..function }
    }

    /// A scope, and then those around it.
    fn chain(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].outer)
    }

    pub(super) fn find(&self, scope: usize, name: &str) -> Option<Symbol<'a>> {
        let (stem, number) =
            name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
        self.chain(scope).map(|scope| &self.scopes[scope]).find_map(|scope| {
            scope.symbols.get(name).cloned().or_else(|| {
                let Series { first, count, rows_each } = scope.series.get(stem)?;
                let number = number.parse().ok().filter(|number: &u32| number < count)?;
                Some(Symbol::Register(Register(first + number * rows_each)))
            })
        })
    }
}
