//! Choosing the memory for a request, among idle memory and the pending memory that it may use.
//!
//! `follows` lists the work that is over before the block's first use starts. It is empty for a
//! request that belongs to no stream.

use crate::arena::{Allocation, FreeRange, Placement};
use crate::pool::central::{Central, Heap, SleepState};
use crate::pool::interface::{Address, SyncPoint};
use crate::pool::lookup::Slot;
use crate::pool::pending::{Form, FreeId, PendingFree, PendingFrees};
use crate::pool::size_class::{Class, MEDIUM_BYTES, Shape, Span};
use crate::pool::zone::{SMALL_ZONE_BYTES, ZoneId};
use std::collections::{BTreeMap, BTreeSet};

/// How many of a stream's newest whole blocks a request looks at.
const REUSE_DEPTH: usize = 8;

/// How many parked frees return before a request tries again.
const UNPARK_BATCH: usize = 16;

/// How hard a request tries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    Usual,
    /// The pool would have to grow, so slabs are made of pending memory and taken apart for it.
    BeforeGrowing,
    /// It also breaks the rules that keep blocks of unlike sizes apart.
    LastResort,
}

/// A free block that its taker alone holds.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub(crate) slot: Slot,
    /// It was made of pending memory.
    pub(crate) inherits: bool,
}

pub(crate) struct Placed {
    pub(crate) zone: ZoneId,
    pub(crate) span: Allocation,
    inherits: bool,
}

impl Central {
    /// A block of idle memory, if there is room for one.
    #[inline]
    pub(crate) fn take(&mut self, shape: Shape, effort: Effort) -> Option<Slot> {
        if self.sleep_state != SleepState::Awake {
            return None;
        }
        match shape {
            Shape::Small(class) => self.main.take_from_slab(class),
            Shape::Large(_) => None,
        }
        .or_else(|| Some(self.open(shape, &[], effort)?.slot))
    }

    /// Like [`take`](Self::take), but pending memory will do if its work is among `follows`.
    pub(crate) fn take_after(
        &mut self,
        shape: Shape,
        follows: &[SyncPoint],
        effort: Effort,
    ) -> Option<Taken> {
        if self.sleep_state != SleepState::Awake {
            return None;
        }
        let taken = match (self.take_whole(shape, follows), shape) {
            (Some(slot), _) => Some(Taken { slot, inherits: true }),
            (None, Shape::Small(class)) => match self.take(shape, effort) {
                None if effort != Effort::Usual => self.take_slab_after(class, follows, effort),
                idle => idle.map(|slot| Taken { slot, inherits: false }),
            },
            (None, Shape::Large(_)) => self.open_after(shape, follows, effort),
        };
        self.pending.publish();
        taken
    }

    /// A pending block that has the very shape. Like a thread's cache, it passes over a large one
    /// unless that was the newest block, since best fit might not choose it.
    #[inline]
    fn take_whole(&mut self, shape: Shape, follows: &[SyncPoint]) -> Option<Slot> {
        let suits = |slot: Slot| match shape {
            Shape::Small(_) => true,
            Shape::Large(Span { bytes, align }) => {
                slot.capacity == bytes
                    && slot.address.0.is_multiple_of(align)
                    && (bytes <= self.largest_binned || slot.address == self.newest_on_stream)
            }
        };
        let (id, slot) = follows.iter().find_map(|point| {
            let mut newest =
                self.pending.whole(point.counter, shape.class()).iter().rev().take(REUSE_DEPTH);
            newest.find_map(|&id| match &self.pending[id] {
                free @ &PendingFree { form: Form::Whole(slot), .. }
                    if suits(slot) && free.is_over_by(follows) =>
                {
                    Some((id, slot))
                }
                _ => None,
            })
        })?;
        self.pending.reform(id, Form::Inherited);
        Some(slot)
    }

    /// A block of a new slab. If that is made of pending memory, each of its blocks is pending.
    #[cold]
    fn take_slab_after(
        &mut self,
        class: Class,
        follows: &[SyncPoint],
        effort: Effort,
    ) -> Option<Taken> {
        let first = self.open_after(Shape::Small(class), follows, effort)?;
        let Some(inherited) = self.pending.inherited_by(Address(first.slot.record.base())) else {
            return Some(first);
        };
        let waits = Vec::from_iter(inherited.waits());
        // No other slab of this class has a free block, or there would be no new one.
        let others = std::iter::from_fn(|| self.main.take_from_slab(class));
        for slot in others.chain([first.slot]) {
            self.pending.add(slot, 0, &waits);
        }
        self.take_whole(Shape::Small(class), follows).map(|slot| Taken { slot, inherits: true })
    }

    /// Opens a span among idle memory and all that is pending on `follows`.
    fn open_after(&mut self, shape: Shape, follows: &[SyncPoint], effort: Effort) -> Option<Taken> {
        let span = shape.span();
        for point in follows {
            while let Some(&id) = self.pending.whole(point.counter, None).last() {
                self.loosen(id);
            }
        }
        if effort == Effort::LastResort
            || effort == Effort::BeforeGrowing && ZoneId::of(span) == ZoneId::Small
        {
            self.loosen_slabs(follows);
        }
        let taken = self
            .open(shape, follows, effort)
            .or_else(|| self.open_in_parked(shape, follows, effort))?;
        self.newest_on_stream = taken.slot.address;
        Some(taken)
    }

    /// Parked memory would be in the other streams' way again, so as little returns as will do: one
    /// free that is large enough, or else neighbours, starting where that last succeeded.
    #[cold]
    fn open_in_parked(
        &mut self,
        shape: Shape,
        follows: &[SyncPoint],
        effort: Effort,
    ) -> Option<Taken> {
        let is_usable = |pending: &PendingFrees, id: FreeId| pending[id].is_over_by(follows);
        let large_enough =
            follows.iter().flat_map(|point| self.pending.parked(point.counter, shape.span().bytes));
        let mut batch =
            Vec::from_iter(large_enough.filter(|id| is_usable(&self.pending, *id)).take(1));
        let mut next = self.unparked_at;
        loop {
            if batch.is_empty() {
                let in_order = follows
                    .iter()
                    .flat_map(|point| self.pending.parked_around(point.counter, next));
                batch
                    .extend(in_order.filter(|id| is_usable(&self.pending, *id)).take(UNPARK_BATCH));
                next = self.pending[*batch.last()?].start;
            }
            batch.drain(..).for_each(|id| self.loosen(id));
            if let Some(taken) = self.open(shape, follows, effort) {
                self.unparked_at = taken.slot.address.0;
                return Some(taken);
            }
        }
    }

    /// Takes apart the slabs whose blocks are all free, or pending on `follows`.
    #[cold]
    fn loosen_slabs(&mut self, follows: &[SyncPoint]) {
        // Without this, every refusal would look at the same blocks again.
        let changed =
            follows.iter().filter(|point| self.pending.take_has_new_small_blocks(point.counter));
        if changed.count() == 0 {
            return;
        }
        let mut by_slab = BTreeMap::<u32, BTreeSet<FreeId>>::new();
        for id in follows.iter().flat_map(|point| self.pending.small_blocks(point.counter)) {
            if let Form::Whole(slot) = self.pending[id].form
                && self.pending[id].is_over_by(follows)
            {
                by_slab.entry(Heap::slab_of(slot)).or_default().insert(id);
            }
        }
        by_slab.retain(|slab, frees| frees.len() == self.main.blocks_out(*slab));
        by_slab.into_values().flatten().for_each(|id| self.loosen(id));
    }

    #[inline]
    fn open(&mut self, shape: Shape, follows: &[SyncPoint], effort: Effort) -> Option<Taken> {
        if self.wants_rebuild(shape.span()) {
            return None;
        }
        let Placed { zone, span, inherits } = self.place(shape.span(), follows, effort)?;
        let slot = self.main.open(shape.class(), &self.zones[zone], span, &mut self.map)?;
        Some(Taken { slot, inherits })
    }

    #[inline]
    pub(crate) fn place(
        &mut self,
        span: Span,
        follows: &[SyncPoint],
        effort: Effort,
    ) -> Option<Placed> {
        let placed = match (effort, self.placement) {
            (Effort::LastResort, Placement::AmongEquals) => self.place_anywhere(span, follows)?,
            _ => self.place_in(ZoneId::of(span), span, follows, self.placement)?,
        };
        self.peak_used = self.peak_used.max(self.used());
        if span.bytes > MEDIUM_BYTES {
            self.largest_binned = SMALL_ZONE_BYTES;
        }
        Some(placed)
    }

    #[cold]
    fn place_anywhere(&mut self, span: Span, follows: &[SyncPoint]) -> Option<Placed> {
        let mut zones = [ZoneId::of(span)].into_iter().chain(ZoneId::BACKED);
        zones.find_map(|zone| self.place_in(zone, span, follows, Placement::Anywhere))
    }

    #[inline]
    fn place_in(
        &mut self,
        zone: ZoneId,
        span: Span,
        follows: &[SyncPoint],
        placement: Placement,
    ) -> Option<Placed> {
        loop {
            let arena = &self.zones[zone].arena;
            let (range, offset) = arena.find(span.bytes, span.align, placement)?;
            let mut inherits = false;
            if self.pending.has_loose() {
                let start = arena.range_address(range) + (offset - range.offset);
                if self.park_obstacle(zone, range, start, span.bytes, follows) {
                    continue;
                }
                inherits = self.pending.overwrite(start, span.bytes);
            }
            let span = self.zones[zone].allocate(range, offset, span.bytes);
            return Some(Placed { zone, span, inherits });
        }
    }

    /// Parks loose memory in these bytes that the request may not use, and says whether there was any.
    #[inline(never)]
    fn park_obstacle(
        &mut self,
        id: ZoneId,
        range: FreeRange,
        start: u64,
        bytes: u64,
        follows: &[SyncPoint],
    ) -> bool {
        let is_obstacle = |free: &FreeId| !self.pending[*free].is_over_by(follows);
        let Some(obstacle) = self.pending.loose_within(start, bytes).find(is_obstacle) else {
            return false;
        };
        let (zone, free) = (&mut self.zones[id], &self.pending[obstacle]);
        let span = zone.allocate(range, zone.offset_in(range, free.start), free.capacity);
        self.pending.reform(obstacle, Form::Parked(id, span));
        true
    }

    /// Returns the memory of a whole or parked entry to its zone's free ranges.
    fn loosen(&mut self, id: FreeId) {
        let zone = match self.pending[id].form {
            Form::Whole(slot) => Heap::zone_of(slot.record),
            Form::Parked(zone, _) => zone,
            Form::Loose(_) | Form::Inherited => return,
        };
        let earlier = self.pending.reform(id, Form::Loose(zone));
        self.return_to_zone(earlier, None);
    }

    /// Frees the memory for which `passed` was the last wait.
    pub(crate) fn reclaim(&mut self, passed: SyncPoint) {
        while let Some((form, held_back)) = self.pending.next_over(passed) {
            self.return_to_zone(form, held_back);
        }
        self.pending.publish();
    }

    fn return_to_zone(&mut self, form: Form, held_back: Option<u32>) {
        match (form, held_back) {
            (Form::Whole(slot), _) => {
                slot.set_free();
                self.put(slot);
            }
            (Form::Parked(zone, span), _) => self.zones[zone].free(span),
            (Form::Loose(zone), Some(range)) => self.zones[zone].idle.note(range),
            (Form::Loose(_), None) | (Form::Inherited, _) => {}
        }
    }
}
