//! Deferred frees: which memory waits for which counters.
//!
//! A deferred free starts as a [whole](Form::Whole) block. When its own stream asks for a span, it
//! becomes [loose](Form::Loose): its memory joins the zone's free ranges, where it splits and
//! coalesces like any other, and only `PendingFrees` knows that work may still touch it.

mod entry;
mod queries;
mod stream;
mod waiters;

pub(crate) use entry::{Form, FreeId, PendingFree};

use crate::pool::interface::{Address, SyncPoint};
use crate::pool::lookup::Slot;
use crate::pool::sync::AtomicU64;
use entry::Wait;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use stream::Stream;

/// The totals, for readers without the lock. They have a cache line to themselves.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Totals {
    /// Release pairs with the Acquire in `Pool::pending_blocks`.
    pub(crate) blocks: AtomicU64,
    /// Only compared with limits, hence Relaxed.
    pub(crate) bytes: AtomicU64,
}

pub(crate) type Observer = Box<dyn Fn(Address) + Send + Sync>;

#[derive(Default)]
pub(crate) struct PendingFrees {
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
    pub(crate) bytes: u64,
    pub(crate) totals: Arc<Totals>,
    pub(crate) observer: Option<Observer>,
}

impl std::ops::Index<FreeId> for PendingFrees {
    type Output = PendingFree;

    fn index(&self, id: FreeId) -> &PendingFree {
        &self.frees[id as usize]
    }
}

/// An entry is out of every list and count while it changes.
impl PendingFrees {
    /// Defers the free of a block until `waits` have passed, and what it has inherited. Returns
    /// false if that is nothing.
    pub(crate) fn add(&mut self, slot: Slot, size: u64, waits: &[SyncPoint]) -> bool {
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
        (free.form, free.number, free.is_notified) = (Form::Whole(slot), self.next_number, false);
        self.next_number += 1;
        self.enter(id);
        true
    }

    /// Gives an entry another form, and returns the one that it had.
    pub(crate) fn reform(&mut self, id: FreeId, form: Form) -> Form {
        self.unlist(id);
        let earlier = std::mem::replace(&mut self.frees[id as usize].form, form);
        if self[id].is_inherited() {
            self.notify_observer(id);
            self.enter(id);
        } else {
            self.list(id);
        }
        earlier
    }

    /// Notes that a new block covers these bytes, and says whether any of them were loose. The
    /// block then inherits their waits.
    pub(crate) fn overwrite(&mut self, start: u64, bytes: u64) -> bool {
        let mut heir = None;
        while let Some(id) = { self.loose_within(start, bytes).next() } {
            let heir = *heir.get_or_insert_with(|| self.unused_entry());
            self.copy_waits(id, heir);
            self.notify_observer(id);
            self.unlist(id);
            self.cut(id, start, start + (bytes - 1));
        }
        let Some(heir) = heir else { return false };
        let free = &mut self.frees[heir as usize];
        (free.start, free.capacity, free.form) = (start, bytes, Form::Inherited);
        self.enter(heir);
        true
    }

    /// The loose entries that overlap these bytes, from the top down.
    pub(crate) fn loose_within(&self, start: u64, bytes: u64) -> impl Iterator<Item = FreeId> {
        let below_end = self.loose.range(..=start + (bytes - 1)).rev().map(|(_, id)| *id);
        below_end.take_while(move |id| self[*id].start + (self[*id].capacity - 1) >= start)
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
            let back_part = self.unused_entry();
            self.copy_waits(id, back_part);
            let PendingFree { form: Form::Loose(zone), number, .. } = self[id] else {
                unreachable!("only loose memory is cut");
            };
            let free = &mut self.frees[back_part as usize];
            (free.form, free.number, free.is_notified) = (Form::Loose(zone), number, true);
            keep(free, capacity - back, back);
            self.enter(back_part);
        }
        match (front, back) {
            (0, 0) => {
                self.discard(id);
                return;
            }
            (0, _) => keep(&mut self.frees[id as usize], capacity - back, back),
            _ => keep(&mut self.frees[id as usize], 0, front),
        }
        self.list(id);
    }

    /// Removes the next entry for which `passed` was the last wait, and returns its form and the
    /// range that it held back.
    pub(crate) fn next_over(&mut self, passed: SyncPoint) -> Option<(Form, Option<u32>)> {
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
                    self.notify_observer(id);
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
    pub(crate) fn holds_back(&mut self, start: u64, bytes: u64, span: u32) -> bool {
        let Some(id) = self.loose_within(start, bytes).next() else { return false };
        self.frees[id as usize].held_back = Some(span);
        true
    }

    /// Whether a small block has been listed under `counter` since this was last asked.
    pub(crate) fn take_has_new_small_blocks(&mut self, counter: u64) -> bool {
        let stream = self.stream_of_counter.get(&counter).map(|index| &mut self.streams[*index]);
        stream.is_some_and(|stream| std::mem::take(&mut stream.has_new_small_blocks))
    }

    /// Makes the totals visible. Call it after a change, once the memory is where it belongs.
    #[inline]
    pub(crate) fn publish(&self) {
        self.totals.bytes.store(self.bytes, Relaxed);
        self.totals.blocks.store(self.blocks, Release);
    }

    fn notify_observer(&mut self, id: FreeId) {
        let free = &mut self.frees[id as usize];
        if let Some(observer) = &self.observer
            && !std::mem::replace(&mut free.is_notified, true)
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
                is_notified: false,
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

    fn add_wait(&mut self, id: FreeId, point: SyncPoint) {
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
                home.has_new_small_blocks |= slot.record.class.is_some();
                if let Some(list) = home.list_for(slot) {
                    free.position = list.len();
                    list.push(id);
                }
            }
            Form::Loose(_) => _ = self.loose.insert(free.start, id),
            Form::Parked(..) => {
                home.parked.insert((free.capacity, id));
                home.parked_in_order.insert(free.start, id);
            }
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
            Form::Parked(..) => {
                home.parked.remove(&(free.capacity, id));
                home.parked_in_order.remove(&free.start);
            }
            Form::Inherited => _ = self.inherited.remove(&free.start),
        }
    }
}
