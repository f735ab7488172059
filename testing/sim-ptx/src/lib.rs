//! An interpreter of PTX, written from NVIDIA's PTX ISA. It is what the simulated CUDA driver runs
//! kernels on.
//!
//! [`Module::load`] decodes every instruction, and refuses by name one that it lacks. It does not
//! judge whether PTX is legal: `ptxas` does. [`Module::run`] executes a [`Launch`] on a [`Device`],
//! with real blocks and warps, in an order that a seed decides. It stops with a [`Fault`] at what a
//! GPU might let pass: a stray or misaligned access, a read of block memory that was never written,
//! a divergent barrier, or a data race.
//!
//! ```
//! use offload_sim_ptx::{FaultKind, Launch, Module, NoMemory};
//!
//! let module = Module::load(
//!     ".version 7.0 .target sm_70 .address_size 64
//!      .global .u32 last;
//!      .entry mark() { .reg .u32 id; mov.u32 id, %tid.x; st.global.u32 [last], id; ret; }",
//! )?;
//! let launch = |threads| Launch { kernel: "mark", block: [threads, 1, 1], ..Launch::default() };
//! assert_eq!(module.run(&launch(1), &mut NoMemory)?, 3, "instructions");
//! assert_eq!(module.run(&launch(2), &mut NoMemory).unwrap_err().kind, FaultKind::Race);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `syntax` reads the text, `decode` turns it into the `instruction`s of a `module`, `run` executes
//! them, and `race` follows the order between threads.

mod address;
mod decode;
mod device;
mod error;
mod float;
mod instruction;
mod module;
mod race;
mod registers;
mod run;
mod syntax;
mod types;
mod variables;

pub use device::{Allocation, Device, NoMemory, Residence};
pub use error::{Fault, FaultKind, LoadError};
pub use module::{Kernel, Module, Parameter};
pub use run::Launch;
pub use variables::Global;
