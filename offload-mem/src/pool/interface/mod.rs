//! The plain values, errors and traits that an embedder sees.

mod backing;
mod block;
mod counters;
mod counting;
mod error;
mod options;
mod stats;

pub use backing::{BackingError, Chunk, ChunkBacking, VirtualBacking};
pub use block::{Address, Block, Holder, MAX_ALLOCATION_BYTES, MemoryKind};
pub use counters::{Backlog, Counters, DeferredFree, SyncPoint};
pub use counting::{BackingCounts, CountingBacking};
pub use error::{AllocError, BackingFailures, FreeError, OutOfMemory, SleepError};
pub use options::PoolOptions;
pub use stats::Stats;

pub(crate) use backing::{Backing, catch_panic};
