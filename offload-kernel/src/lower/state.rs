//! The state of lowering one kernel, and how it stops.

use super::operand::{Number, Operand, Place};
use crate::definition::Definition;
use crate::fault::{Fault, Site};
use crate::syntax::Line;
use crate::value::Scalar;
use offload_ir::{self as ir, ArrayId, Builder, Label, Value};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

/// The most numbers in one value. Each is handled by itself.
pub(super) const MAX_NUMBERS: usize = 4096;

/// What sets one kind of device apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Its blocks are those of the CPU, each with a run of items.
    pub is_cpu: bool,
    /// It converts between `f16` and `f32`, with the right rounding.
    pub converts_halves: bool,
    /// It adds floats atomically.
    pub adds_floats_atomically: bool,
    /// Its barriers can tell whether any thread has failed.
    pub barriers_vote: bool,
    /// Its driver ends a thread's loops, without a word, once they have run too often.
    pub cuts_loops_short: bool,
}

/// Something that the attributes have let pass, and that no GPU can run.
#[derive(Clone, Debug)]
pub struct LowerError {
    site: Site,
    why: String,
}

/// Why an expression has no value.
#[derive(Debug)]
pub(super) enum Stop {
    /// The thread has gone elsewhere: by `break`, `continue`, `return` or a fault.
    Left,
    Refused(Box<LowerError>),
}

pub(super) type Flow<T = Operand> = Result<T, Stop>;

/// One call of a kernel or a helper.
pub(super) struct Call {
    pub(super) definition: Rc<Definition>,
    pub(super) variables: Vec<Option<Place>>,
}

/// A scope that `break` or `return` can leave.
pub(super) struct Exit {
    pub(super) label: Label,
    /// Where its value goes, once one has been seen.
    pub(super) result: Option<Place>,
    /// The scope of a loop's current iteration.
    pub(super) iteration: Option<Label>,
}

/// Follows which loop is running when a driver's budget of iterations runs out.
#[derive(Clone, Copy)]
pub(super) struct LoopWatch {
    /// The fault of the outermost loop that was begun last.
    pub(super) current: ir::Place,
    /// That of the first loop after which the budget was found spent, or else zero.
    pub(super) cut: ir::Place,
    /// Three, in a form that the driver's compiler cannot see through.
    pub(super) three: Value,
    pub(super) has_loops: bool,
}

pub(super) struct Lowering {
    pub(super) code: Builder,
    pub(super) options: Options,
    /// The calls in progress, and the one whose code is being lowered. A closure's is an earlier one.
    pub(super) calls: Vec<Call>,
    pub(super) call: usize,
    /// Innermost last. Those from `returns_to` on belong to the current function or closure.
    pub(super) exits: Vec<Exit>,
    pub(super) returns_to: usize,
    /// The last line that was seen.
    pub(super) line: Line,
    /// A fault's number is its position here, plus one.
    pub(super) faults: Vec<Fault>,
    pub(super) helpers: FxHashMap<usize, Rc<Definition>>,
    pub(super) tables: FxHashMap<Vec<Value>, ArrayId>,
    pub(super) open_loops: u32,
    pub(super) loop_watch: Option<LoopWatch>,
    /// The launch's number of blocks and its extent, once they have been declared.
    pub(super) launch: Vec<Value>,
    /// Where each of the code's parameters lies among a launch's arguments.
    pub(super) pieces: Vec<Range<usize>>,
}

impl Lowering {
    pub(super) fn new(code: Builder, options: Options, kernel: &Rc<Definition>) -> Self {
        Self {
            code,
            options,
            calls: vec![Call { definition: Rc::clone(kernel), variables: Vec::new() }],
            call: 0,
            exits: Vec::new(),
            returns_to: 0,
            line: kernel.syntax.site.line,
            faults: Vec::new(),
            helpers: FxHashMap::default(),
            tables: FxHashMap::default(),
            open_loops: 0,
            loop_watch: None,
            launch: Vec::new(),
            pieces: Vec::new(),
        }
    }

    pub(super) fn definition(&self) -> Rc<Definition> {
        Rc::clone(&self.calls[self.call].definition)
    }

    pub(super) fn helper(&mut self, describe: fn() -> Definition) -> Rc<Definition> {
        Rc::clone(self.helpers.entry(describe as usize).or_insert_with(|| Rc::new(describe())))
    }

    fn site(&self) -> Site {
        Site { line: self.line, ..self.calls[self.call].definition.syntax.site }
    }

    pub(super) fn refuse<T>(&self, why: impl Into<String>) -> Flow<T> {
        Err(Stop::Refused(Box::new(LowerError { site: self.site(), why: why.into() })))
    }

    /// For an operand that rustc allows, and that the language has no meaning for.
    pub(super) fn unsupported<T>(&self) -> Flow<T> {
        self.refuse("kernels lack this operation on a value of this type")
    }

    /// The number of a fault at the current line.
    pub(super) fn fault(&mut self, what: &'static str) -> u32 {
        let fault = Fault { what, site: self.site() };
        let known = self.faults.iter().rposition(|other| *other == fault);
        known.unwrap_or_else(|| {
            self.faults.push(fault);
            self.faults.len() - 1
        }) as u32
            + 1
    }

    pub(super) fn fail<T>(&mut self, what: &'static str) -> Flow<T> {
        let fault = self.fault(what);
        self.code.fail(fault);
        Err(Stop::Left)
    }

    /// Faults unless `condition` holds.
    pub(super) fn check(&mut self, condition: Value, what: &'static str) -> Flow<()> {
        match self.code.truth(condition) {
            Some(true) => {}
            Some(false) => return self.fail(what),
            None => {
                let fault = self.fault(what);
                self.code.check(condition, fault);
            }
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, scalar: Scalar, bits: u64) -> Number {
        let unused = 64 - scalar.bits();
        let bits = match scalar {
            Scalar::Signed(_) => ((bits << unused) as i64 >> unused) as u64,
            _ => bits << unused >> unused,
        };
        scalar.with(self.code.constant(scalar.held_as(), bits))
    }

    /// Declares a parameter for the number at this offset of a launch's arguments.
    pub(super) fn argument(&mut self, ty: ir::Type, offset: usize) -> Value {
        self.pieces.push(offset..offset + ty.size() as usize);
        self.code.scalar_parameter(ty)
    }

    /// The same for an address, and gives its start.
    pub(super) fn buffer(&mut self, offset: usize, is_written: bool, align: usize) -> ir::Address {
        self.pieces.push(offset..offset + size_of::<u64>());
        let buffer =
            self.code.add_parameter(ir::Parameter::Buffer { is_written, align: align as u32 });
        ir::Address { buffer, index: self.count(0), scale: 1, offset: 0, width: ir::Width::Whole }
    }

    /// A `usize`.
    pub(super) fn count(&mut self, count: usize) -> Value {
        self.code.constant(ir::Type::I64, count as u64)
    }

    /// The bits of a value that is a constant.
    pub(super) fn known(&self, value: Value) -> Option<u64> {
        self.code.kernel().constant(value)
    }

    pub(super) fn widen_index(&mut self, value: Value) -> Value {
        self.code.convert(ir::Conversion::ZeroExtend, ir::Type::I64, value)
    }

    pub(super) fn low_half(&mut self, value: Value) -> Value {
        self.code.convert(ir::Conversion::Truncate, ir::Type::I32, value)
    }
}

/// Lets lowering go on after code that a thread never finishes. It says whether one can finish it.
pub(super) fn finishes<T>(flow: Flow<T>) -> Flow<bool> {
    match flow {
        Ok(_) => Ok(true),
        Err(Stop::Left) => Ok(false),
        Err(refused) => Err(refused),
    }
}

impl fmt::Display for LowerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.site, self.why)
    }
}

impl std::error::Error for LowerError {}
