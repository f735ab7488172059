//! `libLLVMOffload.so.22.1`: the C API of LLVM 22.1's `OffloadAPI.h`, on every back end.
//!
//! `exports` has the C functions. Each goes through `call` to the module of its noun. Handles are
//! numbers that are checked, so a stale or foreign one is an error.

#[macro_use]
#[path = "../../versioned.rs"]
mod versioned;

mod abi;
mod aliases;
mod call;
mod copy;
mod device;
mod exports;
mod failure;
mod handles;
mod info;
mod launch;
mod loans;
mod memory;
mod program;
mod properties;
mod queue;
mod session;
