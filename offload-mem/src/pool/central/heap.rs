//! The records of spans that are in use: large blocks, and slabs of small ones.

use crate::arena::Allocation;
use crate::pool::lookup::{MapWriter, Origin, Record, Slot, Store, Stored};
use crate::pool::size_class::{CLASSES, Class, index_or_last};
use crate::pool::zone::{Zone, ZoneId};
use std::array::from_fn;

pub(crate) struct Heap {
    origin: Origin,
    records: Store<Record>,
    /// By record id.
    entries: Vec<Entry>,
    /// Records with no span: for each class, then for large blocks.
    spare: [Vec<u32>; CLASSES + 1],
    /// For each class, the slabs that have a free block.
    partial: [Vec<u32>; CLASSES],
}

/// There is one for every large block, so it is kept small.
struct Entry {
    record: Stored<Record>,
    /// The number of its span in the arena of `zone`, while it is in use.
    span: u32,
    zone: Option<ZoneId>,
    /// The first `free_count` are the indices of a slab's free blocks.
    free_blocks: Box<[u16]>,
    free_count: u16,
    position_in_partial: u32,
}

impl Heap {
    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            records: Store::default(),
            entries: Vec::new(),
            spare: from_fn(|_| Vec::new()),
            partial: from_fn(|_| Vec::new()),
        }
    }

    /// A free block of a slab that exists already.
    #[inline]
    pub(crate) fn take_from_slab(&mut self, class: Class) -> Option<Slot> {
        let partial = &mut self.partial[class.index()];
        let entry = &mut self.entries[*partial.last()? as usize];
        let index = entry.free_blocks[usize::from(entry.free_count) - 1].into();
        entry.free_count -= 1;
        if entry.free_count == 0 {
            partial.pop();
        }
        Slot::new(entry.record, index)
    }

    /// Takes a free block back. If that empties its span, the span goes back to its zone.
    #[inline]
    pub(crate) fn put(&mut self, slot: Slot, zones: &mut [Zone; 3], map: &mut MapWriter) {
        let record = slot.record;
        let Some(class) = record.class else { return self.close(record, zones, map) };
        let entry = &mut self.entries[record.id as usize];
        entry.free_blocks[usize::from(entry.free_count)] = record.index_of(slot.address) as u16;
        entry.free_count += 1;
        if entry.free_count == 1 {
            self.add_partial(class, record.id);
        } else if usize::from(entry.free_count) == entry.free_blocks.len() {
            self.remove_partial(class, record.id);
            self.close(record, zones, map);
        }
    }

    /// How many blocks of a slab are live, pending or in a cache.
    pub(crate) fn blocks_out(&self, slab: u32) -> usize {
        let entry = &self.entries[slab as usize];
        entry.free_blocks.len() - usize::from(entry.free_count)
    }

    /// The zone that the span of `record` lies in.
    pub(crate) fn zone_of(&self, record: Stored<Record>) -> ZoneId {
        self.entries[record.id as usize].zone.expect("the record is in use")
    }

    /// The records that have a span.
    pub(crate) fn records(&self) -> impl Iterator<Item = Stored<Record>> {
        self.entries.iter().filter(|entry| entry.zone.is_some()).map(|entry| entry.record)
    }

    /// Makes a slab of `class`, or else a large block, of a span of `zone`. Returns a free block.
    #[inline]
    pub(crate) fn open(
        &mut self,
        class: Option<Class>,
        zone: &Zone,
        span: Allocation,
        map: &mut MapWriter,
    ) -> Option<Slot> {
        let id = self.spare[index_or_last(class)].pop().unwrap_or_else(|| self.new_entry(class));
        let entry = &mut self.entries[id as usize];
        let (base, bytes) = (zone.arena.address(&span), span.size());
        entry.record.move_to(base, class.map_or(bytes, Class::bytes), *zone.arena.chunk(&span)?);
        (entry.span, entry.zone) = (span.into_number(), Some(zone.id));
        map.insert(base, bytes, entry.record);
        let Some(class) = class else { return Slot::new(entry.record, 0) };
        self.add_partial(class, id);
        self.take_from_slab(class)
    }

    fn close(&mut self, record: Stored<Record>, zones: &mut [Zone; 3], map: &mut MapWriter) {
        let entry = &mut self.entries[record.id as usize];
        let zone = &mut zones[entry.zone.take().expect("the record is in use")];
        let span = zone.arena.allocation(entry.span);
        map.remove(record.base(), span.size());
        zone.free(span);
        self.spare[index_or_last(record.class)].push(record.id);
    }

    #[cold]
    fn new_entry(&mut self, class: Option<Class>) -> u32 {
        let id = self.entries.len() as u32;
        let record = self.records.add(Record::new(id, class, self.origin));
        let free_count = class.map_or(0, Class::slab_blocks) as u16;
        let free_blocks = (0..free_count).rev().collect();
        self.entries.push(Entry {
            record,
            span: 0,
            zone: None,
            free_blocks,
            free_count,
            position_in_partial: 0,
        });
        id
    }

    fn add_partial(&mut self, class: Class, id: u32) {
        let partial = &mut self.partial[class.index()];
        self.entries[id as usize].position_in_partial = partial.len() as u32;
        partial.push(id);
    }

    fn remove_partial(&mut self, class: Class, id: u32) {
        let position = self.entries[id as usize].position_in_partial;
        let partial = &mut self.partial[class.index()];
        partial.swap_remove(position as usize);
        if let Some(&moved) = partial.get(position as usize) {
            self.entries[moved as usize].position_in_partial = position;
        }
    }
}
