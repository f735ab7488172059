//! A mutex for state that one thread uses over and over, and others only now and then.
//!
//! It is shared with the runtime's other crates, and is no part of this crate's promised interface.
//!
//! An ordinary mutex costs two atomic read-modify-write instructions, which take longer than the rest
//! of a cached allocation. Here a thread that has locked many times in a row becomes the *favourite*,
//! and from then on locks with plain loads and stores. Any other thread first *revokes* that right,
//! at the price of a system call, and the favourite must earn it again.

mod barrier;
mod base;
mod caller;
mod mutex;

pub(crate) use caller::Caller;
pub(crate) use mutex::FavouriteGuard;
pub use mutex::{BiasedGuard, BiasedMutex};
