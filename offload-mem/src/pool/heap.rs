//! An arena whose spans have records: large blocks, and slabs of small ones.

use super::idle::IdleAges;
use super::page_map::MapWriter;
use super::record::{ChunkRecord, Origin, Record, Slot};
use super::size_class::{CLASSES, Class, Shape, Span};
use super::store::{Store, Stored};
use crate::arena::{Allocation, Arena, Placement};
use std::array::from_fn;

pub(super) type ChunkArena = Arena<Stored<ChunkRecord>>;

pub(super) struct Heap {
    pub(super) arena: ChunkArena,
    /// Bytes in spans that are in use.
    pub(super) used: u64,
    /// The most that `used` has been since memory was last given back on request.
    pub(super) peak_used: u64,
    /// The largest range that a free has left since this was last reset.
    pub(super) largest_freed: u64,
    pub(super) placement: Placement,
    pub(super) idle: IdleAges,
    origin: Origin,
    records: Store<Record>,
    /// By record id.
    entries: Vec<Entry>,
    /// Records with no span: for each class, then for large blocks.
    spare: [Vec<u32>; CLASSES + 1],
    /// For each class, the slabs that have a free block.
    partial: [Vec<u32>; CLASSES],
}

struct Entry {
    record: Stored<Record>,
    span: Option<Allocation>,
    free_blocks: Vec<u16>,
    position_in_partial: u32,
}

fn spare_index(class: Option<Class>) -> usize {
    class.map_or(CLASSES, Class::index)
}

impl Heap {
    pub(super) fn new(origin: Origin) -> Self {
        Self {
            arena: Arena::new(),
            used: 0,
            peak_used: 0,
            largest_freed: 0,
            placement: Placement::AmongEquals,
            idle: IdleAges::default(),
            origin,
            records: Store::default(),
            entries: Vec::new(),
            spare: from_fn(|_| Vec::new()),
            partial: from_fn(|_| Vec::new()),
        }
    }

    /// A free block, if the arena has room for one.
    pub(super) fn take(&mut self, shape: Shape, map: &mut MapWriter) -> Option<Slot> {
        match shape {
            Shape::Large(span) => Slot::new(self.open(None, span, map)?, 0),
            Shape::Small(class) => self.take_from_slab(class).or_else(|| {
                let slab = self.open(Some(class), class.slab(), map)?;
                self.add_partial(class, slab.id);
                self.take_from_slab(class)
            }),
        }
    }

    /// A free block of a slab that exists already.
    #[inline]
    pub(super) fn take_from_slab(&mut self, class: Class) -> Option<Slot> {
        let partial = &mut self.partial[class.index()];
        let entry = &mut self.entries[*partial.last()? as usize];
        let index = entry.free_blocks.pop()?.into();
        if entry.free_blocks.is_empty() {
            partial.pop();
        }
        Slot::new(entry.record, index)
    }

    /// Takes a free block back.
    pub(super) fn put(&mut self, slot: Slot, map: &mut MapWriter) {
        let record = slot.record;
        let Some(class) = record.class else { return self.close(record, map) };
        let free_blocks = &mut self.entries[record.id as usize].free_blocks;
        free_blocks.push(record.index_of(slot.address) as u16);
        if free_blocks.len() == 1 {
            self.add_partial(class, record.id);
        } else if free_blocks.len() as u64 == record.blocks() {
            self.remove_partial(class, record.id);
            self.close(record, map);
        }
    }

    /// The records that have a span.
    pub(super) fn records(&self) -> impl Iterator<Item = Stored<Record>> {
        self.entries.iter().filter(|entry| entry.span.is_some()).map(|entry| entry.record)
    }

    pub(super) fn allocate_span(&mut self, span: Span) -> Option<Allocation> {
        let block = self.arena.place(span.bytes, span.align, self.placement).ok()?;
        if !self.idle.is_empty() {
            self.idle.forget(self.arena.address(&block), span.bytes);
        }
        self.used += span.bytes;
        self.peak_used = self.peak_used.max(self.used);
        Some(block)
    }

    pub(super) fn free_span(&mut self, block: Allocation) {
        self.used -= block.size();
        self.largest_freed = self.largest_freed.max(self.arena.release(block).size);
    }

    fn open(
        &mut self,
        class: Option<Class>,
        span: Span,
        map: &mut MapWriter,
    ) -> Option<Stored<Record>> {
        let block = self.allocate_span(span)?;
        let id = self.spare[spare_index(class)].pop().unwrap_or_else(|| self.new_entry(class));
        let entry = &mut self.entries[id as usize];
        let (base, chunk) = (self.arena.address(&block), *self.arena.chunk(&block)?);
        entry.record.move_to(base, class.map_or(span.bytes, Class::bytes), chunk);
        entry.span = Some(block);
        map.insert(base, span.bytes, entry.record);
        Some(entry.record)
    }

    fn close(&mut self, record: Stored<Record>, map: &mut MapWriter) {
        let block = self.entries[record.id as usize].span.take().expect("the record is in use");
        map.remove(record.base(), block.size());
        self.free_span(block);
        self.spare[spare_index(record.class)].push(record.id);
    }

    #[cold]
    fn new_entry(&mut self, class: Option<Class>) -> u32 {
        let id = self.entries.len() as u32;
        let record = self.records.add(Record::new(id, class, self.origin));
        let free_blocks = (0..class.map_or(0, Class::slab_blocks) as u16).rev().collect();
        self.entries.push(Entry { record, span: None, free_blocks, position_in_partial: 0 });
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
