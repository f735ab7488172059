//! Knowing when queued work is over, and freeing memory no sooner and not much later.
//!
//! A [`Timeline`] numbers one queue's operations and records a native event only on demand.
//! [`Timelines`] holds those of one back end. A [`QueuePool`] frees a block once every [`Fence`] on it
//! has passed, and hands it out earlier to a queue that is already ordered after them. A [`Usage`]
//! orders the queues that share a piece of memory. [`DeferredList`] works alone, on any counter:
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

// The layers, lowest first. A file uses only those before it.
//
// 1. Plain parts: `deferred_list`, `allowance`, `parker`, `operation`, `history`, `watcher`, `marker`,
//    `device`, `shared_pool`.
// 2. What a timeline is made of, none of which knows of timelines: `pending`, `sleepers`,
//    `stopwatch`, `watchlist`.
// 3. `timeline`, with `Timeline` and `Fence`. Its `mod.rs` gives the order of its files. `deadlock`
//    and `completion` lie between its `observe` and its `wait`. One call runs the other way: the
//    thread that wakes futures makes ordinary timed waits.
// 4. What is built on timelines: `timestamp`, `usage`, `abandoned`, `timelines`, `queue_pool`.

mod abandoned;
mod allowance;
mod completion;
mod deadlock;
mod deferred_list;
mod device;
mod history;
mod marker;
mod operation;
mod parker;
mod pending;
mod queue_pool;
mod shared_pool;
mod sleepers;
mod stopwatch;
mod timeline;
mod timelines;
mod timestamp;
mod usage;
mod watcher;
mod watchlist;

pub use completion::Completion;
pub use deferred_list::DeferredList;
pub use device::QueueDevice;
pub use offload_mem::Granted;
pub use operation::Operation;
pub use queue_pool::QueuePool;
pub use timeline::submit::Pace;
pub use timeline::{FaultProbe, Fence, Fences, Timeline};
pub use timelines::Timelines;
pub use timestamp::Timestamp;
pub use usage::{Access, ByteRange, Usage};
pub use watcher::{BlockStep, Clock, PoolWatcher, Watcher};
