//! Choosing the memory for a request, among idle memory and the pending memory that it may use.
//!
//! `follows` lists the work that is over before the block's first use starts. It is empty for a
//! request that belongs to no stream.

use super::Point;
use super::central::Central;
use super::pending::{Form, FreeId, PendingFree};
use super::record::Slot;
use super::size_class::{Shape, Span};
use super::sleep::Wakefulness;
use super::thread_cache::MEDIUM_BYTES;
use super::zone::{SMALL_ZONE_BYTES, ZoneId};
use crate::arena::{Allocation, FreeRange, Placement};

/// How many of a stream's newest whole blocks a request looks at.
const REUSE_DEPTH: usize = 8;

/// Whether a request may break the rules that keep blocks of unlike sizes apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Usual,
    LastResort,
}

/// A free block that its taker alone holds.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub(super) slot: Slot,
    /// It was made of pending memory.
    pub(super) inherits: bool,
}

pub(super) struct Placed {
    pub(super) zone: ZoneId,
    pub(super) span: Allocation,
    inherits: bool,
}

impl Central {
    /// A block of idle memory, if there is room for one.
    #[inline]
    pub(super) fn take(&mut self, shape: Shape, reach: Reach) -> Option<Slot> {
        if self.wakefulness != Wakefulness::Awake {
            return None;
        }
        match shape {
            Shape::Small(class) => self.main.take_from_slab(class),
            Shape::Large(_) => None,
        }
        .or_else(|| Some(self.open(shape, &[], reach)?.slot))
    }

    /// Like [`take`](Self::take), but pending memory will do if its work is among `follows`.
    pub(super) fn take_after(
        &mut self,
        shape: Shape,
        follows: &[Point],
        reach: Reach,
    ) -> Option<Taken> {
        if self.wakefulness != Wakefulness::Awake {
            return None;
        }
        let taken = match (self.take_whole(shape, follows), shape) {
            (Some(slot), _) => Some(Taken { slot, inherits: true }),
            // A slab's other blocks may go to any stream, so it is made of idle memory alone.
            (None, Shape::Small(_)) => {
                self.take(shape, reach).map(|slot| Taken { slot, inherits: false })
            }
            (None, Shape::Large(span)) => self.take_span_after(span, follows, reach),
        };
        self.pending.publish();
        taken
    }

    /// A pending block that has the very shape. Like a thread's cache, it passes over a large one
    /// unless that was the newest block, since best fit might not choose it.
    #[inline]
    fn take_whole(&mut self, shape: Shape, follows: &[Point]) -> Option<Slot> {
        let suits = |slot: Slot| match shape {
            Shape::Small(_) => true,
            Shape::Large(Span { bytes, align }) => {
                slot.capacity == bytes
                    && slot.address.0.is_multiple_of(align)
                    && (bytes <= self.largest_shelved || slot.address == self.newest_on_stream)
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

    fn take_span_after(&mut self, span: Span, follows: &[Point], reach: Reach) -> Option<Taken> {
        for point in follows {
            while let Some(&id) = self.pending.whole(point.counter, None).last() {
                self.loosen(id);
            }
        }
        // Parked memory would be in the other streams' way again, so as little returns as will do.
        for (least, most) in [(span.bytes, 1), (0, usize::MAX)] {
            if let Some(taken) = self.open(Shape::Large(span), follows, reach) {
                self.newest_on_stream = taken.slot.address;
                return Some(taken);
            }
            let parked = follows.iter().flat_map(|point| self.pending.parked(point.counter, least));
            let usable = parked.filter(|id| self.pending[*id].is_over_by(follows)).take(most);
            Vec::from_iter(usable).into_iter().for_each(|id| self.loosen(id));
        }
        self.open(Shape::Large(span), follows, reach)
    }

    #[inline]
    fn open(&mut self, shape: Shape, follows: &[Point], reach: Reach) -> Option<Taken> {
        if self.wants_rebuild(shape.span()) {
            return None;
        }
        let Placed { zone, span, inherits } = self.place(shape.span(), follows, reach)?;
        let slot = self.main.open(shape.class(), &self.zones[zone], span, &mut self.map)?;
        Some(Taken { slot, inherits })
    }

    #[inline]
    pub(super) fn place(&mut self, span: Span, follows: &[Point], reach: Reach) -> Option<Placed> {
        let placed = match (reach, self.placement) {
            (Reach::LastResort, Placement::AmongEquals) => self.place_anywhere(span, follows)?,
            _ => self.place_in(ZoneId::of(span), span, follows, self.placement)?,
        };
        self.peak_used = self.peak_used.max(self.used());
        if span.bytes > MEDIUM_BYTES {
            self.largest_shelved = SMALL_ZONE_BYTES;
        }
        Some(placed)
    }

    #[cold]
    fn place_anywhere(&mut self, span: Span, follows: &[Point]) -> Option<Placed> {
        let mut zones = [ZoneId::of(span)].into_iter().chain(ZoneId::BACKED);
        zones.find_map(|zone| self.place_in(zone, span, follows, Placement::Anywhere))
    }

    #[inline]
    fn place_in(
        &mut self,
        zone: ZoneId,
        span: Span,
        follows: &[Point],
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
        follows: &[Point],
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
            Form::Whole(slot) => self.main.zone_of(slot.record),
            Form::Parked(zone, _) => zone,
            Form::Loose(_) | Form::Inherited => return,
        };
        let earlier = self.pending.reform(id, Form::Loose(zone));
        self.give_up(earlier, None);
    }

    /// Frees the memory for which `passed` was the last wait.
    pub(super) fn reclaim(&mut self, passed: Point) {
        while let Some((form, held_back)) = self.pending.next_over(passed) {
            self.give_up(form, held_back);
        }
        self.pending.publish();
    }

    fn give_up(&mut self, form: Form, held_back: Option<u32>) {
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
