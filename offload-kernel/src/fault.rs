//! A check that has failed.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub(crate) const BAD_INDEX: &str = "an index is out of range";
pub(crate) const BAD_RANGE: &str = "a slice's range is out of order or past its end";
pub(crate) const BAD_DIVISOR: &str = "a division is by zero, or overflows";
pub(crate) const BAD_STEP: &str = "a loop's step is zero";
pub(crate) const BAD_CLAMP: &str = "the bounds of `clamp` are out of order, or NaN";
pub(crate) const BAD_LOGARITHM: &str = "`ilog2` needs a positive number";
pub(crate) const LOOP_CUT: &str = "the driver has cut a loop short, since it allows a thread only \
    65,535 iterations in all; give each thread less work";

/// A line of a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// Counted from one.
    pub line: u32,
}

/// What stopped a kernel, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// What went wrong.
    pub what: &'static str,
    /// The check that found it.
    pub site: Site,
}

thread_local! {
    static IS_IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

/// Stops the kernel. In a helper that ordinary code has called, it panics.
#[cold]
#[inline(never)]
pub fn fail(what: &'static str, site: &'static Site) -> ! {
    let fault = Fault { what, site: *site };
    if IS_IN_KERNEL.get() && cfg!(panic = "unwind") {
        // Unlike a panic, this prints nothing. The launch reports it.
        resume_unwind(Box::new(fault));
    }
    panic!("{fault}");
}

/// Runs part of a kernel on the CPU.
#[inline]
pub(crate) fn catch(part: impl FnOnce()) -> Result<(), Fault> {
    IS_IN_KERNEL.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(part));
    IS_IN_KERNEL.set(false);
    outcome.map_err(|cause| *cause.downcast().unwrap_or_else(|other| resume_unwind(other)))
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.site, self.what)
    }
}

impl std::error::Error for Fault {}
