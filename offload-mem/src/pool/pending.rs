//! The books of deferred frees: which memory waits for which counters.
//!
//! A deferred free starts as a [whole](Form::Whole) block. When its own stream asks for a span, it
//! becomes [loose](Form::Loose): its memory joins the zone's free ranges, where it splits and
//! coalesces like any other, and only these books know that work may still touch it.

use super::record::{Origin, Slot};
use super::size_class::{CLASSES, Class};
use super::sync::AtomicU64;
use super::waiters::Waiters;
use super::zone::ZoneId;
use super::{Address, Backlog, Point};
use crate::arena::Allocation;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

pub(super) type FreeId = u32;

pub(super) enum Form {
    /// A block as it was freed.
    Whole(Slot),
    /// Part of a free range.
    Loose(ZoneId),
    /// Taken out of the free ranges again, because it was in another stream's way.
    Parked(ZoneId, Allocation),
    /// A live block that was made of pending memory. Its own free waits for the same work.
    Inherited,
}

pub(super) struct PendingFree {
    pub(super) start: u64,
    pub(super) capacity: u64,
    /// How many bytes from `start` on had been requested.
    pub(super) size: u64,
    pub(super) form: Form,
    /// One for each counter, and empty in an unused entry. The first is its home, which lists it.
    waits: Vec<Wait>,
    /// Its place in its home's list of whole blocks.
    position: usize,
    /// The free range whose chunk or extent it keeps from going back.
    pub(super) held_back: Option<u32>,
    /// Frees are numbered as they come.
    number: u64,
    /// The observer has been told that the block is no longer pending.
    is_announced: bool,
}

#[derive(Clone, Copy)]
struct Wait {
    point: Point,
    /// The index of the counter's [`Stream`].
    stream: usize,
}

impl PendingFree {
    pub(super) fn waits(&self) -> impl Iterator<Item = Point> {
        self.waits.iter().map(|wait| wait.point)
    }

    /// Whether work that runs after all of `follows` may use this memory.
    #[inline]
    pub(super) fn is_over_by(&self, follows: &[Point]) -> bool {
        self.waits().all(|wait| {
            follows.iter().any(|point| point.counter == wait.counter && point.value >= wait.value)
        })
    }

    pub(super) fn is_inherited(&self) -> bool {
        matches!(self.form, Form::Inherited)
    }

    fn waits_for(&self, stream: usize, value: u64) -> bool {
        self.waits.iter().any(|wait| wait.stream == stream && wait.point.value == value)
    }
}

/// What waits for one counter.
struct Stream {
    pending: Waiters,
    inherited: Waiters,
    bytes: u64,
    /// No free has waited for a higher value.
    newest: u64,
    /// The whole blocks that are at home here: those of each class, and then the large ones.
    whole: [Vec<FreeId>; CLASSES + 1],
    /// The capacity of each parked free that is at home here.
    parked: BTreeSet<(u64, FreeId)>,
}

impl Stream {
    fn new() -> Self {
        let (pending, inherited) = Default::default();
        let whole = std::array::from_fn(|_| Vec::new());
        Self { pending, inherited, bytes: 0, newest: 0, whole, parked: BTreeSet::new() }
    }

    fn waiters(&mut self, free: &PendingFree) -> &mut Waiters {
        if free.is_inherited() { &mut self.inherited } else { &mut self.pending }
    }

    /// `None` for a block of the reserve, which must return there.
    fn list_for(&mut self, slot: Slot) -> Option<&mut Vec<FreeId>> {
        let list = &mut self.whole[slot.record.class.map_or(CLASSES, Class::index)];
        (slot.record.origin == Origin::Main).then_some(list)
    }
}

/// The totals, for readers without the lock. They have a cache line to themselves.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Totals {
    /// Release pairs with the Acquire in `Pool::pending_blocks`.
    pub(super) blocks: AtomicU64,
    /// Only compared with limits, hence Relaxed.
    pub(super) bytes: AtomicU64,
}

pub(super) type Observer = Box<dyn Fn(Address) + Send + Sync>;

#[derive(Default)]
pub(super) struct PendingFrees {
    frees: Vec<PendingFree>,
    unused_frees: Vec<FreeId>,
    streams: Vec<Stream>,
    unused_streams: Vec<usize>,
    stream_of_counter: BTreeMap<u64, usize>,
    /// By start.
    loose: BTreeMap<u64, FreeId>,
    inherited: BTreeMap<u64, FreeId>,
    next_number: u64,
    blocks: u64,
    /// The sum of `size` over all that is not inherited.
    pub(super) bytes: u64,
    pub(super) totals: Arc<Totals>,
    pub(super) observer: Option<Observer>,
}

impl std::ops::Index<FreeId> for PendingFrees {
    type Output = PendingFree;

    fn index(&self, id: FreeId) -> &PendingFree {
        &self.frees[id as usize]
    }
}

/// Changes. An entry is out of every list and count while it changes.
impl PendingFrees {
    /// Defers the free of a block until `waits` have passed, and what it has inherited. Returns
    /// false if that is nothing.
    pub(super) fn add(&mut self, slot: Slot, size: u64, waits: &[Point]) -> bool {
        let id = match self.inherited.get(&slot.address.0) {
            Some(&id) => {
                self.unlist(id);
                id
            }
            None if waits.is_empty() => return false,
            None => self.unused_entry(),
        };
        waits.iter().for_each(|point| self.add_wait(id, *point));
        let free = &mut self.frees[id as usize];
        (free.start, free.capacity, free.size) = (slot.address.0, slot.capacity, size);
        (free.form, free.number, free.is_announced) = (Form::Whole(slot), self.next_number, false);
        self.next_number += 1;
        self.enter(id);
        true
    }

    /// Gives an entry another form, and returns the one that it had.
    pub(super) fn reform(&mut self, id: FreeId, form: Form) -> Form {
        self.unlist(id);
        let earlier = std::mem::replace(&mut self.frees[id as usize].form, form);
        if self[id].is_inherited() {
            self.announce(id);
            self.enter(id);
        } else {
            self.list(id);
        }
        earlier
    }

    /// Notes that a new block covers these bytes, and says whether any of them were loose. The
    /// block then inherits their waits.
    pub(super) fn overwrite(&mut self, start: u64, bytes: u64) -> bool {
        let mut heir = None;
        while let Some(id) = { self.loose_within(start, bytes).next() } {
            let heir = *heir.get_or_insert_with(|| self.unused_entry());
            self.copy_waits(id, heir);
            self.announce(id);
            self.unlist(id);
            self.cut(id, start, start + (bytes - 1));
        }
        let Some(heir) = heir else { return false };
        let free = &mut self.frees[heir as usize];
        (free.start, free.capacity, free.form) = (start, bytes, Form::Inherited);
        self.enter(heir);
        true
    }

    /// Lists what is left of a loose entry without the bytes from `first` to `last`.
    fn cut(&mut self, id: FreeId, first: u64, last: u64) {
        let PendingFree { start, capacity, size, .. } = self[id];
        let front = first.saturating_sub(start);
        let back = (start + (capacity - 1)).saturating_sub(last);
        let keep = |free: &mut PendingFree, skipped: u64, bytes: u64| {
            (free.start, free.capacity) = (start + skipped, bytes);
            free.size = size.saturating_sub(skipped).min(bytes);
        };
        if front > 0 && back > 0 {
            let twin = self.unused_entry();
            self.copy_waits(id, twin);
            let PendingFree { form: Form::Loose(zone), number, .. } = self[id] else {
                unreachable!("only loose memory is cut");
            };
            let free = &mut self.frees[twin as usize];
            (free.form, free.number, free.is_announced) = (Form::Loose(zone), number, true);
            keep(free, capacity - back, back);
            self.enter(twin);
        }
        match (front, back) {
            (0, 0) => return drop(self.discard(id)),
            (0, _) => keep(&mut self.frees[id as usize], capacity - back, back),
            _ => keep(&mut self.frees[id as usize], 0, front),
        }
        self.list(id);
    }

    /// Removes the next entry for which `passed` was the last wait, and returns its form and the
    /// range that it held back.
    pub(super) fn next_over(&mut self, passed: Point) -> Option<(Form, Option<u32>)> {
        let index = *self.stream_of_counter.get(&passed.counter)?;
        loop {
            let stream = &mut self.streams[index];
            let next =
                stream.pending.pop(passed.value).or_else(|| stream.inherited.pop(passed.value));
            let Some((value, id)) = next else { break };
            if !self[id].waits_for(index, value) {
                continue;
            }
            self.unlist(id);
            self.frees[id as usize].waits.retain(|wait| wait.stream != index);
            if self[id].waits.is_empty() {
                if !self[id].is_inherited() {
                    self.announce(id);
                }
                return Some(self.discard(id));
            }
            self.list(id);
        }
        let stream = &mut self.streams[index];
        if stream.pending.count + stream.inherited.count == 0 {
            // Nothing is remembered of an idle counter, so its name may be given to another.
            stream.pending.clear();
            stream.inherited.clear();
            stream.newest = 0;
            self.stream_of_counter.remove(&passed.counter);
            self.unused_streams.push(index);
        }
        None
    }

    /// Whether loose memory lies in these bytes of the free range `span`. If so, that range is
    /// named when the memory's waits are over.
    pub(super) fn holds_back(&mut self, start: u64, bytes: u64, span: u32) -> bool {
        let found = self.loose_within(start, bytes).next();
        found.inspect(|id| self.frees[*id as usize].held_back = Some(span)).is_some()
    }

    /// Makes the totals visible. Call it after a change, once the memory is where it belongs.
    #[inline]
    pub(super) fn publish(&self) {
        self.totals.bytes.store(self.bytes, Relaxed);
        self.totals.blocks.store(self.blocks, Release);
    }

    fn announce(&mut self, id: FreeId) {
        let free = &mut self.frees[id as usize];
        if let Some(observer) = &self.observer
            && !std::mem::replace(&mut free.is_announced, true)
        {
            observer(Address(free.start));
        }
    }

    fn unused_entry(&mut self) -> FreeId {
        self.unused_frees.pop().unwrap_or_else(|| {
            self.frees.push(PendingFree {
                start: 0,
                capacity: 0,
                size: 0,
                form: Form::Inherited,
                waits: Vec::new(),
                position: 0,
                held_back: None,
                number: 0,
                is_announced: false,
            });
            (self.frees.len() - 1) as FreeId
        })
    }

    fn discard(&mut self, id: FreeId) -> (Form, Option<u32>) {
        self.unused_frees.push(id);
        let free = &mut self.frees[id as usize];
        free.waits.clear();
        (std::mem::replace(&mut free.form, Form::Inherited), free.held_back.take())
    }

    fn add_wait(&mut self, id: FreeId, point: Point) {
        let waits = &mut self.frees[id as usize].waits;
        if let Some(known) = waits.iter_mut().find(|wait| wait.point.counter == point.counter) {
            known.point.value = known.point.value.max(point.value);
            return;
        }
        let stream = *self.stream_of_counter.entry(point.counter).or_insert_with(|| {
            self.unused_streams.pop().unwrap_or_else(|| {
                self.streams.push(Stream::new());
                self.streams.len() - 1
            })
        });
        waits.push(Wait { point, stream });
    }

    fn copy_waits(&mut self, from: FreeId, to: FreeId) {
        for index in 0..self[from].waits.len() {
            self.add_wait(to, self[from].waits[index].point);
        }
    }

    /// Lists an entry whose waits are new to their counters.
    fn enter(&mut self, id: FreeId) {
        self.list(id);
        let (frees, free) = (&self.frees, &self.frees[id as usize]);
        for &Wait { point, stream: index } in &free.waits {
            let stream = &mut self.streams[index];
            stream.newest = stream.newest.max(point.value);
            stream.waiters(free).push(point.value, id, |value, other| {
                let other = &frees[other as usize];
                other.waits_for(index, value) && other.is_inherited() == free.is_inherited()
            });
        }
    }

    fn list(&mut self, id: FreeId) {
        let free = &mut self.frees[id as usize];
        let is_pending = u64::from(!free.is_inherited());
        for wait in &free.waits {
            let stream = &mut self.streams[wait.stream];
            stream.waiters(free).count += 1;
            stream.bytes += free.capacity * is_pending;
        }
        self.blocks += is_pending;
        self.bytes += free.size * is_pending;
        let home = &mut self.streams[free.waits[0].stream];
        match free.form {
            Form::Whole(slot) => {
                if let Some(list) = home.list_for(slot) {
                    free.position = list.len();
                    list.push(id);
                }
            }
            Form::Loose(_) => _ = self.loose.insert(free.start, id),
            Form::Parked(..) => _ = home.parked.insert((free.capacity, id)),
            Form::Inherited => _ = self.inherited.insert(free.start, id),
        }
    }

    fn unlist(&mut self, id: FreeId) {
        let free = &self.frees[id as usize];
        let is_pending = u64::from(!free.is_inherited());
        for wait in &free.waits {
            let stream = &mut self.streams[wait.stream];
            stream.waiters(free).count -= 1;
            stream.bytes -= free.capacity * is_pending;
        }
        self.blocks -= is_pending;
        self.bytes -= free.size * is_pending;
        let home = &mut self.streams[free.waits[0].stream];
        match free.form {
            Form::Whole(slot) => {
                let (Some(list), position) = (home.list_for(slot), free.position) else { return };
                list.swap_remove(position);
                if let Some(&moved) = list.get(position) {
                    self.frees[moved as usize].position = position;
                }
            }
            Form::Loose(_) => _ = self.loose.remove(&free.start),
            Form::Parked(..) => _ = home.parked.remove(&(free.capacity, id)),
            Form::Inherited => _ = self.inherited.remove(&free.start),
        }
    }
}

/// Questions.
impl PendingFrees {
    /// Whether no work is known to touch the pool's memory.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.stream_of_counter.is_empty()
    }

    #[inline]
    pub(super) fn has_loose(&self) -> bool {
        !self.loose.is_empty()
    }

    /// The entries that are in use.
    pub(super) fn iter(&self) -> impl Iterator<Item = &PendingFree> {
        self.frees.iter().filter(|free| !free.waits.is_empty())
    }

    /// The loose entries that overlap these bytes, from the top down.
    pub(super) fn loose_within(&self, start: u64, bytes: u64) -> impl Iterator<Item = FreeId> {
        let below_end = self.loose.range(..=start + (bytes - 1)).rev().map(|(_, id)| *id);
        below_end.take_while(move |id| self[*id].start + (self[*id].capacity - 1) >= start)
    }

    /// What the live block at `address` has inherited, and still waits for.
    pub(super) fn inherited_by(&self, Address(address): Address) -> Option<&PendingFree> {
        self.inherited.get(&address).map(|id| &self[*id])
    }

    /// The whole blocks of `class`, or the large ones, that are at home on `counter`. The newest
    /// is usually the last.
    #[inline]
    pub(super) fn whole(&self, counter: u64, class: Option<Class>) -> &[FreeId] {
        self.stream(counter)
            .map_or(&[], |stream| &stream.whole[class.map_or(CLASSES, Class::index)])
    }

    /// The parked entries of `least` bytes or more that are at home on `counter`, smallest first.
    pub(super) fn parked(&self, counter: u64, least: u64) -> impl Iterator<Item = FreeId> {
        let parked = self.stream(counter).into_iter();
        parked.flat_map(move |stream| stream.parked.range((least, 0)..)).map(|(_, id)| *id)
    }

    /// Each counter that something waits for, with a value that ends all of its waits.
    pub(super) fn newest_points(&self) -> Vec<Point> {
        let counters = self.stream_of_counter.iter();
        counters.map(|(counter, index)| Point::new(*counter, self.streams[*index].newest)).collect()
    }

    pub(super) fn backlog(&mut self, counter: u64) -> Backlog {
        let oldest = self.oldest(counter).map(|(value, _)| value);
        let counts = self.stream(counter).map(|stream| (stream.pending.count, stream.bytes));
        let (blocks, bytes) = counts.unwrap_or_default();
        Backlog { blocks, bytes, oldest }
    }

    /// The lowest value of `counter` that pending memory waits for, and the number of that free.
    pub(super) fn oldest(&mut self, counter: u64) -> Option<(u64, u64)> {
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
