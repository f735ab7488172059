//! The chunk or range around a block, in a form that lookups can read without a lock.

use super::store::Stored;
use crate::arena::Arena;
use crate::pool::interface::{Address, Chunk};
use crate::pool::sync::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

/// An arena whose chunks are described by their records.
pub(crate) type ChunkArena = Arena<Stored<ChunkRecord>>;

/// A [`Chunk`] that lookups can read. It changes only while it holds no block. The Release
/// stores of `set` pair with the Acquire loads of `get`.
pub(crate) struct ChunkRecord([AtomicU64; 4]);

impl ChunkRecord {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| AtomicU64::new(0)))
    }

    pub(crate) fn set(&self, chunk: Chunk) {
        let words = [chunk.address.0, chunk.size, chunk.handle, chunk.mapping];
        self.0.iter().zip(words).for_each(|(cell, word)| cell.store(word, Release));
    }

    #[inline]
    pub(crate) fn get(&self) -> Chunk {
        let [address, size, handle, mapping] = self.0.each_ref().map(|cell| cell.load(Acquire));
        Chunk { address: Address(address), size, handle, mapping }
    }
}
