//! The records of spans that are in use: large blocks, and slabs of small ones.
//!
//! A large block needs nothing beside its record, whose `number` is that of its span in the arena. A
//! slab's `number` is its index here. Both notes are changed under the pool's lock, hence Relaxed.

use crate::arena::Allocation;
use crate::pool::lookup::{MapWriter, Origin, Record, Slot, Store, Stored};
use crate::pool::size_class::{CLASSES, Class, index_or_last};
use crate::pool::zone::{Zone, ZoneId};
use std::array::from_fn;
use std::sync::atomic::Ordering::Relaxed;

/// What a record's `zone` stands for. It is `None` while the record has no span.
const ZONES: [Option<ZoneId>; 4] =
    [None, Some(ZoneId::Small), Some(ZoneId::Large), Some(ZoneId::Reserve)];

pub(crate) struct Heap {
    origin: Origin,
    records: Store<Record>,
    slabs: Vec<Slab>,
    /// Records with no span: for each class, then for large blocks.
    spare: [Vec<Stored<Record>>; CLASSES + 1],
    /// For each class, the slabs that have a free block.
    partial: [Vec<u32>; CLASSES],
}

struct Slab {
    record: Stored<Record>,
    /// The number of its span in the arena, while it is in use.
    span: u32,
    /// The first `free_count` are the indices of its free blocks.
    free_blocks: Box<[u16]>,
    free_count: u16,
    position_in_partial: u32,
}

impl Heap {
    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            records: Store::default(),
            slabs: Vec::new(),
            spare: from_fn(|_| Vec::new()),
            partial: from_fn(|_| Vec::new()),
        }
    }

    /// A free block of a slab that exists already.
    #[inline]
    pub(crate) fn take_from_slab(&mut self, class: Class) -> Option<Slot> {
        let partial = &mut self.partial[class.index()];
        let slab = &mut self.slabs[*partial.last()? as usize];
        let index = slab.free_blocks[usize::from(slab.free_count) - 1].into();
        slab.free_count -= 1;
        if slab.free_count == 0 {
            partial.pop();
        }
        Slot::new(slab.record, index)
    }

    /// Takes a free block back. If that empties its span, the span goes back to its zone.
    #[inline]
    pub(crate) fn put(&mut self, slot: Slot, zones: &mut [Zone; 3], map: &mut MapWriter) {
        let (record, number) = (slot.record, slot.record.number.load(Relaxed));
        let Some(class) = record.class else { return self.close(record, number, zones, map) };
        let slab = &mut self.slabs[number as usize];
        slab.free_blocks[usize::from(slab.free_count)] = record.index_of(slot.address) as u16;
        slab.free_count += 1;
        if slab.free_count == 1 {
            self.add_partial(class, number);
        } else if usize::from(slab.free_count) == slab.free_blocks.len() {
            let span = slab.span;
            self.remove_partial(class, number);
            self.close(record, span, zones, map);
        }
    }

    /// The number of the slab that a small block lies in.
    pub(crate) fn slab_of(slot: Slot) -> u32 {
        slot.record.number.load(Relaxed)
    }

    /// How many blocks of a slab are live, pending or in a cache.
    pub(crate) fn blocks_out(&self, slab: u32) -> usize {
        let slab = &self.slabs[slab as usize];
        slab.free_blocks.len() - usize::from(slab.free_count)
    }

    /// The zone that the span of `record` lies in.
    #[inline]
    pub(crate) fn zone_of(record: Stored<Record>) -> ZoneId {
        ZONES[usize::from(record.zone.load(Relaxed))].expect("the record is in use")
    }

    /// The records that have a span.
    pub(crate) fn records(&self) -> impl Iterator<Item = Stored<Record>> {
        self.records.iter().filter(|record| record.zone.load(Relaxed) != 0)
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
        let record = self.spare[index_or_last(class)].pop();
        let record = record.unwrap_or_else(|| self.new_record(class));
        let (base, bytes) = (zone.arena.address(&span), span.size());
        record.move_to(base, class.map_or(bytes, Class::bytes), *zone.arena.chunk(&span)?);
        record.zone.store(zone.id as u8 + 1, Relaxed);
        map.insert(base, bytes, record);
        let Some(class) = class else {
            record.number.store(span.into_number(), Relaxed);
            return Slot::new(record, 0);
        };
        let number = record.number.load(Relaxed);
        self.slabs[number as usize].span = span.into_number();
        self.add_partial(class, number);
        self.take_from_slab(class)
    }

    fn close(
        &mut self,
        record: Stored<Record>,
        span: u32,
        zones: &mut [Zone; 3],
        map: &mut MapWriter,
    ) {
        let zone = &mut zones[Self::zone_of(record)];
        record.zone.store(0, Relaxed);
        let span = zone.arena.allocation(span);
        map.remove(record.base(), span.size());
        zone.free(span);
        self.spare[index_or_last(record.class)].push(record);
    }

    #[cold]
    fn new_record(&mut self, class: Option<Class>) -> Stored<Record> {
        let record = self.records.add(Record::new(class, self.origin));
        if let Some(class) = class {
            record.number.store(self.slabs.len() as u32, Relaxed);
            let free_count = class.slab_blocks() as u16;
            let free_blocks = (0..free_count).rev().collect();
            self.slabs.push(Slab {
                record,
                span: 0,
                free_blocks,
                free_count,
                position_in_partial: 0,
            });
        }
        record
    }

    fn add_partial(&mut self, class: Class, slab: u32) {
        let partial = &mut self.partial[class.index()];
        self.slabs[slab as usize].position_in_partial = partial.len() as u32;
        partial.push(slab);
    }

    fn remove_partial(&mut self, class: Class, slab: u32) {
        let position = self.slabs[slab as usize].position_in_partial;
        let partial = &mut self.partial[class.index()];
        partial.swap_remove(position as usize);
        if let Some(&moved) = partial.get(position as usize) {
            self.slabs[moved as usize].position_in_partial = position;
        }
    }
}
