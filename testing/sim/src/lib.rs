//! A model of an accelerator that is as hostile as the vendors' documentation allows. Thin faces
//! (`offload-sim-cuda`, `offload-sim-hip`, `offload-sim-ze`) export it under a driver's names, so
//! that real back-end code runs unchanged. Streams run late, free never waits, and each breach of a
//! documented contract is recorded as a *violation*. PTX runs on an interpreter, which
//! checks it too. For machine code, a CPU build with the same kernels stands in.
//!
//! A test steers a copy of its own through [`Simulator`]. A whole process is steered by the
//! environment (see [`Settings`]) or by text commands (see [`control`]).
//!
//! A face is written against [`Model`], which [`model()`] gives. It guards the [`State`] that owns
//! every object, and each operation on that gives a [`Fault`] for the face to turn into its own
//! result code. [`cuda_like`] holds the calls that CUDA and HIP share, and [`image`] reads the
//! vendors' code images.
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
pub mod control;
pub mod cuda_like;
mod fault;
mod geometry;
mod handle;
pub mod image;
mod interceptor;
mod interpreter;
mod lease;
mod library;
mod model;
mod objects;
mod operations;
mod pages;
mod pointer;
mod rect;
mod settings;
mod stand_in;
mod state;
mod sync;

pub use claim::Claim;
pub use client::{Face, Guard, Simulator};
pub use code::{Code, Launch};
pub use fault::{Fault, Reason, Result, require};
pub use geometry::{Geometry, Limits};
pub use handle::{Handle, LiveCount, unknown_handle};
pub use interceptor::Admission;
pub use library::Library;
pub use model::{Model, model};
pub use objects::command::{Command, KernelCall, Recorded};
pub use objects::event::Timing;
pub use objects::manual_event::{EventAction, Interval};
pub use objects::memory::{Access, MemoryKind, Place, Span};
pub use objects::module::{Function, Program};
pub use objects::stream::StreamKind;
pub use objects::sync_point::SyncPoint;
pub use objects::work::HostFunction;
pub use operations::virtual_memory::GRANULARITY;
pub use operations::worker::in_host_function;
pub use pointer::{Address, In, Out};
pub use rect::Rect;
pub use settings::Settings;
pub use stand_in::StandIn;
pub use state::State;
