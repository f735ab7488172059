//! `libLLVMOffload.so.22.1`: the C API of LLVM 22.1's `OffloadAPI.h`, on every back end.
//!
//! The library only translates that API to `offload_rt::raw`. A `session::Session` lasts from the
//! first `olInit` to the last `olShutDown`, and owns the runtime's context and the devices. The program
//! names every object by a `handles::Handle`, a number that is checked at each use, so a stale or
//! foreign one is an error. An error is a `failure::Failure` until it is returned to the program.
//!
//! Each layer imports only from those below it.
//!
//! | Modules | Job |
//! |---|---|
//! | `exports` | The C functions. Each goes through `call::enter` to the module for its subject. |
//! | `lifetime` | Begins and ends sessions. |
//! | `copy`, `launch` | Submit work. |
//! | `memory`, `queue`, `program`, `properties` | Create, describe and destroy each kind of object. |
//! | `session` | Owns what the next row defines. |
//! | `device`, `aliases`, `foreign_copies` | Devices, and what the runtime does not track about their memory. |
//! | `call`, `info`, `handles`, `table` | What all calls share: tracing, output parameters and handles. |
//! | `failure`, `abi` | Errors, and the header's numbers and layouts. |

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
mod foreign_copies;
mod handles;
mod info;
mod launch;
mod lifetime;
mod memory;
mod program;
mod properties;
mod queue;
mod session;
mod table;
