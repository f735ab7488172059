//! The thread-safe pool. From the caller inwards: `front`, `thread_cache`, `central`, `heap`, the
//! arena. `growth` alone calls the backing, and `page_map` serves lookups beside all of them.

mod address_space;
mod backing;
mod block;
mod central;
mod counting;
mod error;
mod front;
mod growth;
mod heap;
mod idle;
mod options;
mod page_map;
mod plan;
mod record;
mod reserve;
mod retired;
mod size_class;
mod snapshot;
mod stats;
mod store;
mod sync;
mod thread_cache;
mod thread_slot;

pub use backing::{BackingError, Chunk, ChunkBacking, VirtualBacking};
pub use block::{Address, Block, Holder, MemoryKind};
pub use counting::{BackingCounts, CountingBacking};
pub use error::{AllocError, BackingFailures, FreeError, OutOfMemory};
pub use front::Pool;
pub use idle::Sweep;
pub use options::PoolOptions;
pub use retired::Retired;
pub use size_class::MAX_ALLOCATION_BYTES;
pub use snapshot::{BlockState, LeakReport, SnapshotEntry};
pub use stats::Stats;
