//! A model of an accelerator that is as hostile as the vendors' documentation allows. Thin faces
//! (`offload-sim-cuda`, `offload-sim-hip`, `offload-sim-ze`) export it under a driver's names, so
//! that real back-end code runs unchanged. Streams run late, free never waits, and each breach of a
//! documented contract is recorded as a *violation*. PTX runs on an interpreter, which
//! checks it too. For machine code, a CPU build with the same kernels stands in.
//!
//! A test steers a copy of its own through [`Simulator`]. A whole process is steered by the
//! environment (see [`Settings`]) or by text commands (see [`control`]).
//!
//! The image decides which kernels exist, and where their arguments lie:
//!
//! ```
//! let ptx = ".version 8.0\n.target sm_80\n.entry k(.param .u32 a, .param .u64 b) { ret; }";
//! let image = offload_sim::image::read_ptx(ptx, 90)?;
//! assert_eq!(image.kernels[0].parameters, [0..4, 8..16]);
//! # Ok::<(), offload_sim::Fault>(())
//! ```

mod claim;
mod client;
mod code;
mod command;
pub mod control;
pub mod cuda_like;
mod device;
mod event;
mod fault;
mod gate;
mod graph;
pub mod image;
mod interpreter;
mod launch;
mod library;
mod memory;
mod model;
mod module;
mod pages;
mod pointer;
mod rect;
mod settings;
mod signal;
mod stand_in;
mod stream;
mod transfer;
mod virtual_memory;
mod worker;

pub use claim::Claim;
pub use client::{Face, Guard, Simulator};
pub use code::{Code, Launch};
pub use command::{Command, Recorded};
pub use event::Timing;
pub use fault::{Fault, Reason, Result, require};
pub use gate::Verdict;
pub use launch::{Geometry, KernelCall, Limits};
pub use library::Library;
pub use memory::{MemoryKind, Place, Span};
pub use model::{Handle, Model, State, Tally, model};
pub use module::{Function, Program};
pub use pointer::{Address, In, Out};
pub use rect::Rect;
pub use settings::Settings;
pub use signal::{Effect, Interval};
pub use stream::{Point, StreamKind};
pub use virtual_memory::{Access, GRANULARITY};
pub use worker::{HostFunction, in_host_function};
