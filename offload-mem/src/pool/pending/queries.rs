//! Searches among the deferred frees.

use super::PendingFrees;
use super::entry::{FreeId, PendingFree};
use super::stream::Stream;
use crate::pool::interface::{Address, Backlog, SyncPoint};
use crate::pool::size_class::{CLASSES, Class, index_or_last};

impl PendingFrees {
    /// Whether no work is known to touch the pool's memory.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.stream_of_counter.is_empty()
    }

    #[inline]
    pub(crate) fn has_loose(&self) -> bool {
        !self.loose.is_empty()
    }

    /// The entries that are in use.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &PendingFree> {
        self.frees.iter().filter(|free| !free.waits.is_empty())
    }

    /// What the live block at `address` has inherited, and still waits for.
    pub(crate) fn inherited_by(&self, Address(address): Address) -> Option<&PendingFree> {
        self.inherited.get(&address).map(|id| &self[*id])
    }

    /// The whole blocks of `class`, or the large ones, that are at home on `counter`. The newest
    /// is usually the last.
    #[inline]
    pub(crate) fn whole(&self, counter: u64, class: Option<Class>) -> &[FreeId] {
        self.stream(counter).map_or(&[], |stream| &stream.whole[index_or_last(class)])
    }

    /// The parked entries of `least` bytes or more that are at home on `counter`, smallest first.
    pub(crate) fn parked(&self, counter: u64, least: u64) -> impl Iterator<Item = FreeId> {
        let parked = self.stream(counter).into_iter();
        parked.flat_map(move |stream| stream.parked.range((least, 0)..)).map(|(_, id)| *id)
    }

    /// The same in the order of their addresses, from `start` on and then from the bottom.
    pub(crate) fn parked_around(&self, counter: u64, start: u64) -> impl Iterator<Item = FreeId> {
        let parked = self.stream(counter).into_iter().map(|stream| &stream.parked_in_order);
        parked.flat_map(move |all| all.range(start..).chain(all.range(..start))).map(|(_, id)| *id)
    }

    /// The whole small blocks that are at home on `counter`.
    pub(crate) fn small_blocks(&self, counter: u64) -> impl Iterator<Item = FreeId> {
        self.stream(counter)
            .into_iter()
            .flat_map(|stream| stream.whole[..CLASSES].iter().flatten().copied())
    }

    /// Each counter that something waits for, with a value that ends all of its waits.
    pub(crate) fn newest_points(&self) -> Vec<SyncPoint> {
        let counters = self.stream_of_counter.iter();
        counters
            .map(|(counter, index)| SyncPoint::new(*counter, self.streams[*index].newest))
            .collect()
    }

    pub(crate) fn backlog(&mut self, counter: u64) -> Backlog {
        let oldest = self.oldest(counter).map(|(value, _)| value);
        let counts = self.stream(counter).map(|stream| (stream.pending.count, stream.bytes));
        let (blocks, bytes) = counts.unwrap_or_default();
        Backlog { blocks, bytes, oldest }
    }

    /// The lowest value of `counter` that pending memory waits for, and the number of that free.
    pub(crate) fn oldest(&mut self, counter: u64) -> Option<(u64, u64)> {
        let (index, frees) = (*self.stream_of_counter.get(&counter)?, &self.frees);
        let (value, id) = self.streams[index].pending.first(|value, id| {
            frees[id as usize].waits_for(index, value) && !frees[id as usize].is_inherited()
        })?;
        Some((value, self[id].number))
    }

    #[inline]
    fn stream(&self, counter: u64) -> Option<&Stream> {
        self.stream_of_counter.get(&counter).map(|index| &self.streams[*index])
    }
}
