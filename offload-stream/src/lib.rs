//! What back ends on in-order streams share. It is internal to them: they pin its version, and
//! only what they re-export is promised.
//!
//! - A driver implements [`Streams`]: events, and the commands that it takes in one call. Its
//!   [`Limits`] say which those are.
//! - [`StreamQueue`] and [`StreamEvent`] are the HAL's queue and event on top of that. The queue
//!   *lowers* any other command to several that the driver takes, and runs host callbacks.
//! - [`LoweredList`] does the same lowering for the commands of a graph.
//! - [`driver`] is the rest of a back end, for drivers that are shaped like CUDA's.
//!
//! ```
//! use offload_stream::Library;
//!
//! // SAFETY: the C library is loaded already.
//! let library = unsafe { Library::open(&["libmissing.so", "libc.so.6"], "install it") }?;
//! assert!(library.symbol("malloc").is_ok() && library.symbol("cuInit").is_err());
//! # Ok::<(), offload_hal::Unavailable>(())
//! ```

mod boxes;
pub mod driver;
mod errors;
mod event;
mod library;
mod limits;
mod lower;
mod lowered_list;
mod queue;
mod queue_state;
mod staging;
mod streams;
mod submitter;

pub use errors::{gpu_code, invalid_image, look_up, only_grids, released};
pub use event::StreamEvent;
pub use library::Library;
pub use limits::{Limits, PlanePitch};
pub use lowered_list::LoweredList;
pub use queue::StreamQueue;
pub use staging::StagingPool;
pub use streams::Streams;
