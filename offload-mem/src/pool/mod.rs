//! The thread-safe pool. An allocation goes from `front` or `streams` to the `thread_cache`, and on
//! a miss to `central`, where `placing` finds a span in a `zone` and `heap` gives it a record.
//! If no span fits, `plan` says what to ask of the backing, and `growth` asks through a `visit`. `pending` keeps the
//! books of deferred frees, and `page_map` serves lookups beside all of them.

mod address_space;
mod backing;
mod block;
mod central;
mod counters;
mod counting;
mod error;
mod front;
mod growth;
mod heap;
mod idle;
mod layout;
mod options;
mod page_map;
mod pending;
mod placing;
mod plan;
mod record;
mod reserve;
mod retired;
mod size_class;
mod sleep;
mod snapshot;
mod stats;
mod store;
mod streams;
mod sweep;
mod sync;
mod thread_cache;
mod thread_slot;
mod visit;
mod zone;

pub use backing::{BackingError, Chunk, ChunkBacking, VirtualBacking};
pub use block::{Address, Block, Holder, MemoryKind};
pub use counters::{Backlog, Counters, DeferredFree, Point};
pub use counting::{BackingCounts, CountingBacking};
pub use error::{AllocError, BackingFailures, FreeError, OutOfMemory, SleepError};
pub use front::Pool;
pub use options::PoolOptions;
pub use retired::Retired;
pub use size_class::MAX_ALLOCATION_BYTES;
pub use sleep::Contents;
pub use snapshot::{BlockState, LeakReport, SnapshotEntry};
pub use stats::Stats;
pub use streams::Granted;
pub use sweep::Sweep;
