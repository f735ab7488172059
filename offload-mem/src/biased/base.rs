//! Threads, locks and atomics: the standard library's, or loom's under `--cfg loom`.

#[cfg(loom)]
pub(super) use loom::*;
#[cfg(not(loom))]
pub(super) use std::*;
