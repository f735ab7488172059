//! `liboffload_pool`: [`offload_mem::Pool`] for C. `include/offload_pool.h` is generated from these
//! items, and `examples/embed.c` shows them in use.
//!
//! An [`offload_pool`] is made from an [`offload_pool_backing`] of callbacks, or ready-made on the
//! host, CUDA or HIP. Each call returns an [`offload_pool_status`]. The conditions on pointers and
//! threads, which hold for every function, are at the top of the header.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod backing;
mod deferred;
mod inspect;
mod pool;
mod ready;
mod sleep;
mod status;

pub use backing::*;
pub use deferred::*;
pub use inspect::*;
pub use pool::*;
pub use ready::*;
pub use sleep::*;
pub use status::*;
