//! The host process: its libraries, its threads, and libomp, the host's OpenMP runtime.
//!
//! `dlopen` holds the dynamic loader's lock while a library's constructors run, and they may wait for
//! other threads that offload. Much of this module exists so that those threads never need that lock.

pub(crate) mod interpose;
pub(crate) mod libomp;
pub(crate) mod libraries;
pub(crate) mod process;
#[cfg(not(test))]
mod thread_locals;
pub(crate) mod threads;
