//! Why a module does not load, and why a launch stops.

use std::fmt;

/// Why a module does not load. Lines count from one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoadError {
    /// The text is not PTX.
    Invalid {
        /// Where it stops making sense.
        line: u32,
        /// What is wrong there.
        why: String,
    },
    /// The text has an instruction, directive or register that the interpreter lacks.
    Unsupported {
        /// Where it is.
        line: u32,
        /// How it is written.
        name: String,
    },
}

impl LoadError {
    pub(crate) fn invalid(line: u32, why: impl fmt::Display) -> Self {
        Self::Invalid { line, why: why.to_string() }
    }

    pub(crate) fn unsupported(line: u32, name: &str) -> Self {
        Self::Unsupported { line, name: name.into() }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { line, why } => write!(f, "line {line}: {why}"),
            Self::Unsupported { line, name } => {
                write!(f, "line {line}: the interpreter lacks `{name}`")
            }
        }
    }
}

impl std::error::Error for LoadError {}

/// What stopped a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The launch does not fit the kernel.
    InvalidLaunch,
    /// An access is outside its allocation, or the memory does not allow it.
    IllegalAddress,
    /// An address is no multiple of the size of its access.
    Misaligned,
    /// A thread read block memory that no thread had written.
    Uninitialized,
    /// Threads wait at a barrier or a warp's exchange that others do not reach.
    DivergentBarrier,
    /// Two threads touch the same bytes, at least one writes, and nothing orders them.
    Race,
    /// A thread's stack is past 512 KiB.
    StackOverflow,
    /// An operand is one for which the ISA defines nothing.
    IllegalOperand,
    /// The kernel executed `trap`.
    Trap,
    /// The kernel called `__assertfail`.
    Assertion,
}

/// Why a launch stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The class of the fault.
    pub kind: FaultKind,
    /// What happened, to which thread, and on which line.
    pub message: String,
}

/// Boxed, since every memory access returns one.
pub(crate) type Outcome<T = ()> = std::result::Result<T, Box<Fault>>;

impl FaultKind {
    #[cold]
    pub(crate) fn because(self, message: impl fmt::Display) -> Box<Fault> {
        Box::new(Fault { kind: self, message: message.to_string() })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

/// The outcome of a step in loading a module.
pub(crate) type Result<T> = std::result::Result<T, LoadError>;
