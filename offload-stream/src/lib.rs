//! What back ends on in-order streams share. It is internal to them: they pin its version, and
//! only what they re-export is promised.
//!
//! [`Streams`] is the little that a driver must do; [`StreamQueue`] and [`StreamEvent`] add host
//! callbacks and fills of any pattern. [`driver`] is the rest of a back end, for drivers that are
//! shaped like CUDA's.
//!
//! ```
//! use offload_stream::Library;
//!
//! // SAFETY: the C library is loaded already.
//! let library = unsafe { Library::open(&["libmissing.so", "libc.so.6"], "install it") }?;
//! assert!(library.symbol("malloc").is_ok() && library.symbol("cuInit").is_err());
//! # Ok::<(), offload_hal::Unavailable>(())
//! ```

pub mod driver;
mod event;
mod fill;
mod lane;
mod library;
mod queue;
mod refusal;
mod streams;

pub use event::StreamEvent;
pub use fill::Stages;
pub use library::Library;
pub use queue::StreamQueue;
pub use refusal::{gpu_code, invalid_image, look_up, only_grids, released};
pub use streams::Streams;
