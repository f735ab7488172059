//! Best fit with coalescing over chunks that the caller supplies.
//!
//! ```
//! use offload_mem::arena::{Arena, ArenaError};
//!
//! let mut arena = Arena::new();
//! let block = loop {
//!     match arena.allocate(4096, 256) {
//!         Err(ArenaError::NeedsChunk { suggested, .. }) => arena.add_chunk("a buffer", suggested)?,
//!         other => break other?,
//!     }
//! };
//! assert_eq!((arena.chunk(&block), block.offset()), (Some(&"a buffer"), 0));
//!
//! arena.free(block).unwrap();
//! assert_eq!(arena.take_idle_chunk(), Some("a buffer"));
//! # Ok::<(), ArenaError>(())
//! ```
#![forbid(unsafe_code)]

mod allocation;
mod allocator;
mod bins;
mod sorted;
mod spans;

pub use allocation::{Allocation, ArenaError};
pub use allocator::{Arena, SLAB_BYTES};
#[cfg(feature = "std")]
pub(crate) use {allocation::FreeRange, allocator::Placement, allocator::chunk_step};
