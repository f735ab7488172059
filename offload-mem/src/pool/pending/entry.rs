//! One deferred free, or what is left of it.

use crate::arena::Allocation;
use crate::pool::Point;
use crate::pool::record::Slot;
use crate::pool::zone::ZoneId;

pub(in crate::pool) type FreeId = u32;

pub(in crate::pool) enum Form {
    /// A block as it was freed.
    Whole(Slot),
    /// Part of a free range.
    Loose(ZoneId),
    /// Taken out of the free ranges again, because it was in another stream's way.
    Parked(ZoneId, Allocation),
    /// A live block that was made of pending memory. Its own free waits for the same work.
    Inherited,
}

pub(in crate::pool) struct PendingFree {
    pub(in crate::pool) start: u64,
    pub(in crate::pool) capacity: u64,
    /// How many bytes from `start` on had been requested.
    pub(in crate::pool) size: u64,
    pub(in crate::pool) form: Form,
    /// One for each counter, and empty in an unused entry. The first is its home, which lists it.
    pub(super) waits: Vec<Wait>,
    /// Its place in its home's list of whole blocks.
    pub(super) position: usize,
    /// The free range whose chunk or extent it keeps from going back.
    pub(in crate::pool) held_back: Option<u32>,
    /// Frees are numbered as they come.
    pub(in crate::pool) number: u64,
    /// The observer has been told that the block is no longer pending.
    pub(super) is_announced: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) point: Point,
    /// The index of the counter's stream.
    pub(super) stream: usize,
}

impl PendingFree {
    pub(in crate::pool) fn waits(&self) -> impl Iterator<Item = Point> {
        self.waits.iter().map(|wait| wait.point)
    }

    /// Whether work that runs after all of `follows` may use this memory.
    #[inline]
    pub(in crate::pool) fn is_over_by(&self, follows: &[Point]) -> bool {
        self.waits().all(|wait| {
            follows.iter().any(|point| point.counter == wait.counter && point.value >= wait.value)
        })
    }

    pub(in crate::pool) fn is_inherited(&self) -> bool {
        matches!(self.form, Form::Inherited)
    }

    pub(super) fn waits_for(&self, stream: usize, value: u64) -> bool {
        self.waits.iter().any(|wait| wait.stream == stream && wait.point.value == value)
    }
}
