//! One deferred free, or what is left of it.

use crate::arena::Allocation;
use crate::pool::interface::SyncPoint;
use crate::pool::lookup::Slot;
use crate::pool::zone::ZoneId;

pub(crate) type FreeId = u32;

pub(crate) enum Form {
    /// A block as it was freed.
    Whole(Slot),
    /// Part of a free range.
    Loose(ZoneId),
    /// Taken out of the free ranges again, because it was in another stream's way.
    Parked(ZoneId, Allocation),
    /// A live block that was made of pending memory. Its own free waits for the same work.
    Inherited,
}

pub(crate) struct PendingFree {
    pub(crate) start: u64,
    pub(crate) capacity: u64,
    /// How many bytes from `start` on had been requested.
    pub(crate) size: u64,
    pub(crate) form: Form,
    /// One for each counter, and empty in an unused entry. The stream of the first one is the
    /// entry's *home*, whose lists hold it.
    pub(super) waits: Vec<Wait>,
    /// Its place in its home's list of whole blocks.
    pub(super) position: usize,
    /// The free range whose chunk or extent it keeps from going back.
    pub(crate) held_back: Option<u32>,
    /// Frees are numbered as they come.
    pub(crate) number: u64,
    /// The observer has been told that the block is no longer pending.
    pub(super) is_notified: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) point: SyncPoint,
    /// The index of the counter's stream.
    pub(super) stream: usize,
}

impl PendingFree {
    pub(crate) fn waits(&self) -> impl Iterator<Item = SyncPoint> {
        self.waits.iter().map(|wait| wait.point)
    }

    /// Whether work that runs after all of `follows` may use this memory.
    #[inline]
    pub(crate) fn is_over_by(&self, follows: &[SyncPoint]) -> bool {
        self.waits().all(|wait| {
            follows.iter().any(|point| point.counter == wait.counter && point.value >= wait.value)
        })
    }

    pub(crate) fn is_inherited(&self) -> bool {
        matches!(self.form, Form::Inherited)
    }

    pub(super) fn waits_for(&self, stream: usize, value: u64) -> bool {
        self.waits.iter().any(|wait| wait.stream == stream && wait.point.value == value)
    }
}
