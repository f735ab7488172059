//! Knowing when queued work is over, and freeing memory no sooner and not much later.
//!
//! A [`Timeline`] numbers one queue's operations and records a native event only on demand.
//! A [`QueuePool`] frees a block once every [`Fence`] on it has passed, and hands it out earlier to
//! a queue that is already ordered after them. [`DeferredList`] works alone, on any counter:
//!
//! ```
//! use offload_queue::DeferredList;
//!
//! let mut pending = DeferredList::new();
//! pending.push(7, "used by submission 7");
//! pending.push(3, "used by submission 3");
//!
//! let completed = 5; // read from a fence, a semaphore or a frame counter
//! assert_eq!(pending.reclaim(completed).collect::<Vec<_>>(), ["used by submission 3"]);
//! assert_eq!(pending.oldest(), Some(7));
//! ```

mod abandoned;
mod alarm;
mod allowance;
mod completion;
mod deadlock;
mod deferred_list;
mod fence;
mod history;
mod marker;
mod operation;
mod pending;
mod queue_pool;
mod timeline;
mod timelines;
mod usage;
mod watcher;
mod watchlist;

pub use completion::Completion;
pub use deferred_list::DeferredList;
pub use fence::{Fence, Fences};
pub use marker::{QueueDevice, Timestamp};
pub use offload_mem::Granted;
pub use operation::Operation;
pub use queue_pool::QueuePool;
pub use timeline::{Pace, Timeline};
pub use timelines::Timelines;
pub use usage::{Access, ByteRange, Usage};
pub use watcher::{BlockStep, Clock, PoolWatcher, Watcher};
