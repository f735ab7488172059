//! A device-memory pool that any runtime can embed. It never reads or writes the memory it manages.
//!
//! - [`arena::Arena`] hands out offsets by best fit. It takes `&mut self`, needs no `std`, and
//!   asks its owner for chunks.
//! - [`Pool`] is `Sync`, calls a [backing](ChunkBacking) for memory, caches blocks per thread, and
//!   finds the block around any address without a lock. Its frees can [wait](Pool::free_after) for
//!   the counters of streams, each of which may [reuse](Pool::allocate_on) its own memory at once.
//!
//! ```
//! use offload_mem::{Address, CountingBacking, FreeError, Pool, PoolOptions};
//!
//! let pool = Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new());
//! let block = pool.allocate(1000, 256)?;
//!
//! let found = pool.lookup(Address(block.0 + 999)).unwrap();
//! assert_eq!((found.base, found.size), (block, 1000));
//!
//! pool.free(block)?;
//! assert_eq!(pool.free(block), Err(FreeError::NotAllocated(block)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

pub mod arena;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod biased;
#[cfg(feature = "std")]
mod pool;

#[cfg(feature = "std")]
pub use pool::*;
