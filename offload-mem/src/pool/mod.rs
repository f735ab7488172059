//! The thread-safe pool, in layers. Each imports only from those before it in this list.
//!
//! | Layer | Holds |
//! |---|---|
//! | `interface` | the public values and errors, and the traits that an embedder implements |
//! | `sync`, `size_class` | locks and atomics; how a request is rounded |
//! | `lookup` | the record of each span, and the page map that leads to it without a lock |
//! | `zone` | an arena with its chunks or its address space, and what it remembers of its use |
//! | `pending` | deferred frees: which memory waits for which counters |
//! | `central` | all that threads share, under one lock: the zones, the heaps and the counts |
//! | `policy` | decisions under that lock: where a block goes, what to obtain, what to give back |
//! | `cache` | the free blocks that each thread keeps |
//! | `session` | calls to the backing, during which the lock is released |
//! | `front` | [`Pool`] and its methods |
//!
//! A *span* is a run of bytes in a zone: one large block, or a *slab* of small ones. A zone's memory
//! comes as *chunks*, or as *extents* that are mapped into reserved *ranges* of addresses.
//!
//! `Pool::allocate` first tries the `ThreadCache`. On a miss, `Central::take` finds a span in a
//! zone, and `Heap::open` gives it a record and enters that in the page map. If no span fits,
//! `Central::plan` chooses the next backing call, and `BackingSession::perform` makes it.

mod cache;
mod central;
mod front;
mod interface;
mod lookup;
mod pending;
mod policy;
mod session;
mod size_class;
mod sync;
mod zone;

pub use front::*;
pub use interface::*;
