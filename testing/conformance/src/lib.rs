//! The suite that every back end passes, and [`Hostile`], which makes any back end misbehave as
//! far as real drivers may.
//!
//! A [`Subject`] is a back end with its build of the suite's kernels. [`trials`] makes a test of
//! each case on it, and [`stress()`] runs random work on it. `cargo test -p offload-conformance`
//! does both on the host, and the programs `conformance` and `stress` take any back end's name.
//!
//! ```
//! use offload_conformance::{Hostile, Profile};
//! use offload_rt::{Context, ErrorKind, HostBackend, Options};
//! use std::sync::Arc;
//!
//! let (backend, controls) = Hostile::wrap(Arc::new(HostBackend::new()), Profile::Discrete);
//! let device = Context::with_options(Options::new().backend(backend)).device("host")?;
//! controls.fail_next("create_queue", 1);
//! assert_eq!(device.queue().unwrap_err().kind(), ErrorKind::Driver);
//! drop(device);
//! assert_eq!(controls.handles(), 0);
//! # Ok::<(), offload_rt::Error>(())
//! ```

mod case;
mod cases;
mod hostile;
mod kernels;
mod rig;
mod stress;
mod subject;
mod suite;

pub use hostile::{Controls, Hold, Hostile, Profile, QueueControls};
pub use stress::stress;
pub use subject::Subject;
pub use suite::trials;

/// Runs the Rust snippets of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/adding-a-back-end.md")]
#[doc = include_str!("../../../docs/algorithms.md")]
#[doc = include_str!("../../../docs/coming-from-cuda.md")]
#[doc = include_str!("../../../docs/cuda-and-amd.md")]
#[doc = include_str!("../../../docs/embedding-the-pool.md")]
#[doc = include_str!("../../../docs/getting-started.md")]
#[doc = include_str!("../../../docs/graphs.md")]
#[doc = include_str!("../../../docs/kernels.md")]
#[doc = include_str!("../../../docs/level-zero.md")]
#[doc = include_str!("../../../docs/overlapping.md")]
#[doc = include_str!("../../../docs/runtime.md")]
#[doc = include_str!("../../../docs/rust-kernels.md")]
#[doc = include_str!("../../../docs/vulkan.md")]
mod manual {}
