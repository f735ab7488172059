//! Decoded code. All functions of a module share one list of instructions.

use crate::address::Space;
use crate::race::{Scope, Semantics};
use crate::registers::{Mask, Register, Registers, Source};
use crate::types::Integer;
use std::ops::Range;

/// An index into the module's instructions.
pub(crate) type Pc = u32;

pub(crate) struct Instruction {
    pub(crate) guard: Option<Predicate>,
    pub(crate) operation: Operation,
    pub(crate) line: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Predicate {
    pub(crate) source: Source,
    pub(crate) is_negated: bool,
}

impl Predicate {
    #[inline]
    pub(crate) fn holds(self, word: u64) -> bool {
        (word & 1 == 1) != self.is_negated
    }
}

pub(crate) type Compute = Box<dyn Fn(&mut Registers<'_>, Mask) + Send + Sync>;

pub(crate) enum Operation {
    /// Anything that touches only registers.
    Compute(Compute),
    Load(Access, Vec<Register>),
    Store(Access, Vec<Source>),
    Atomic(Atomic),
    Fence(Semantics, Scope),
    Branch(Pc),
    /// To the target that an index selects.
    BranchTable(Source, Vec<Pc>),
    Call(Call),
    Return,
    Exit,
    Trap,
    Sleep,
    Barrier(Barrier),
    Exchange(Exchange),
    /// Reads the number of instructions that the launch has executed, which serves as the time.
    Clock(Register),
    Allocate {
        address: Register,
        bytes: Source,
        align: u64,
    },
    SaveStack(Register),
    RestoreStack(Source),
}

/// How an instruction touches memory.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) base: Source,
    pub(crate) offset: u64,
    /// The type of each part of a vector, or of the only one.
    pub(crate) element: Integer,
    pub(crate) semantics: Semantics,
    pub(crate) scope: Scope,
}

impl Access {
    #[inline]
    pub(crate) fn element_bytes(&self) -> u64 {
        (self.element.bits / 8).into()
    }
}

/// The word to store, given the word found and two operands. `None` leaves the memory alone.
pub(crate) type Update = Box<dyn Fn(u128, [u128; 2]) -> Option<u128> + Send + Sync>;

pub(crate) struct Atomic {
    pub(crate) access: Access,
    pub(crate) kind: AtomicKind,
    /// These have a register for each element: two for a 128-bit word, and else one.
    pub(crate) found: Vec<Register>,
    pub(crate) operands: [Vec<Source>; 2],
    pub(crate) update: Update,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtomicKind {
    Arithmetic,
    Exchange,
    CompareAndSwap,
}

/// Arguments and results are bytes of the caller's frame.
pub(crate) struct Call {
    /// The callee's address.
    pub(crate) callee: Source,
    pub(crate) arguments: Vec<Range<u64>>,
    pub(crate) result: Option<Range<u64>>,
}

pub(crate) struct Barrier {
    pub(crate) number: Source,
    /// How many threads take part, if not the whole block.
    pub(crate) threads: Option<Source>,
    /// Whether all must arrive through this same instruction.
    pub(crate) is_aligned: bool,
    pub(crate) role: BarrierRole,
}

#[derive(Clone, Copy)]
pub(crate) enum BarrierRole {
    Wait,
    /// The thread is counted, and goes on.
    Arrive,
    Reduce(VoteMode, Register, Predicate),
}

/// What to make of one predicate from each thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum VoteMode {
    Count,
    All,
    Any,
    Uniform,
}

impl VoteMode {
    pub(crate) fn of(self, true_votes: u32, voters: u32) -> u64 {
        match self {
            Self::Count => true_votes.into(),
            Self::All => (true_votes == voters).into(),
            Self::Any => (true_votes > 0).into(),
            Self::Uniform => (true_votes == 0 || true_votes == voters).into(),
        }
    }
}

/// An instruction at which some lanes of a warp meet.
pub(crate) struct Exchange {
    pub(crate) kind: ExchangeKind,
    pub(crate) members: Source,
    /// The value that each lane brings, and for a shuffle its lane and its bounds.
    pub(crate) inputs: [Source; 3],
    /// Applies to the value of a vote.
    pub(crate) is_negated: bool,
    /// A value and a predicate.
    pub(crate) outputs: [Register; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExchangeKind {
    /// The only kind that orders memory.
    Synchronize,
    Shuffle(Shuffle),
    Ballot,
    Vote(VoteMode),
    MatchAny(Integer),
    MatchAll(Integer),
    Reduce(Reduction, Integer),
    Elect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// What `redux` and the atomics on integers have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Reduction {
    pub(crate) const NAMES: [(&str, Self); 6] = [
        ("add", Self::Add),
        ("min", Self::Min),
        ("max", Self::Max),
        ("and", Self::And),
        ("or", Self::Or),
        ("xor", Self::Xor),
    ];

    #[inline]
    pub(crate) fn apply(self, integer: Integer, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Min => integer.min(a, b),
            Self::Max => integer.max(a, b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

/// The functions that the driver gives to every module.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Service {
    Print,
    Malloc,
    Free,
    AssertFail,
}

impl Service {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "vprintf" => Self::Print,
            "malloc" => Self::Malloc,
            "free" => Self::Free,
            "__assertfail" => Self::AssertFail,
            _ => return None,
        })
    }
}

pub(crate) enum Callee {
    Function(Function),
    Service(Service),
}

/// A function's code and frame. Ranges are bytes of the frame.
#[derive(Default)]
pub(crate) struct Function {
    pub(crate) entry: Pc,
    pub(crate) rows: usize,
    pub(crate) frame_bytes: u64,
    pub(crate) frame_align: u64,
    /// What may be touched, in order. The gaps catch overruns.
    pub(crate) variables: Vec<Range<u64>>,
    pub(crate) parameters: Vec<Range<u64>>,
    pub(crate) result: Option<Range<u64>>,
}
