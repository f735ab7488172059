//! Finding the storage that a member belongs to.
//!
//! A compiler lists part of a struct as a span and then its members, all with the struct's address
//! as their base. A member may still lie outside the span, for one of two reasons:
//!
//! - clang makes the span too short for several nested members. The span must grow.
//! - flang lists `a%b(2)%c` as a member of `a`, though it lies in the array behind the descriptor
//!   `a%b`. That array has an earlier entry, and it is the one that may have to grow.
//!
//! Objects do not overlap, so a member belongs to the nearest one that starts at or below it.

use super::Item;
use crate::source::Name;
use smallvec::SmallVec;
use std::ops::Range;

/// A struct or an array, by where it starts and by the index of its item.
#[derive(Clone, Copy)]
struct Object {
    start: usize,
    item: usize,
}

/// What the entries of one variable have named so far.
#[derive(Default)]
pub(super) struct Objects {
    /// The structs that may get more members, innermost last. Mappers nest them.
    structs: SmallVec<[Object; 4]>,
    /// What their pointers and descriptors lead to, in the order of the items.
    pointees: SmallVec<[Object; 4]>,
}

impl Objects {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.structs.clear();
        self.pointees.clear();
    }

    #[inline]
    pub(super) fn open(&mut self, base: usize, item: usize) {
        self.structs.push(Object { start: base, item });
    }

    pub(super) fn depth(&self) -> usize {
        self.structs.len()
    }

    pub(super) fn close_down_to(&mut self, depth: usize) {
        self.structs.truncate(depth);
    }

    pub(super) fn add_pointee(&mut self, pointee: &Item, item: usize) {
        if pointee.base_address != 0 {
            self.pointees
                .push(Object { start: pointee.base_address.min(pointee.host.start), item });
        }
    }

    /// Finds the object that holds a member whose entry has this `base`, grows that object's room
    /// over it, and gives the object's start. Structs nested deeper than the member's are closed.
    pub(super) fn place_member(
        &mut self,
        items: &mut [Item],
        base: usize,
        member: Range<usize>,
    ) -> usize {
        let Some(depth) = self.structs.iter().rposition(|object| object.start == base) else {
            return member.start;
        };
        self.structs.truncate(depth + 1);
        let parent = self.structs[depth];
        let span = &mut items[parent.item];
        span.is_span = true;
        if span.room.start <= member.start && member.end <= span.room.end {
            return base;
        }
        let pointees = self.pointees.iter().rev().take_while(|pointee| pointee.item > parent.item);
        let below = pointees.chain([&parent]).filter(|object| object.start <= member.start);
        let Some(owner) = below.max_by_key(|object| object.start) else { return member.start };
        let room = &mut items[owner.item].room;
        if !member.is_empty() && !Range::is_empty(room) {
            *room = room.start.min(member.start)..room.end.max(member.end);
        }
        owner.start
    }
}

/// flang names only one of the entries for a list item. The others take the name before them, or
/// failing that the first.
pub(super) fn share_names(items: &mut [Item]) {
    if !items[0].name.is_from_flang() {
        return;
    }
    let first = items.iter().position(|item| item.name.is_known()).unwrap_or(items.len());
    let mut latest = items.get(first).map_or(Name::UNKNOWN, |item| item.name);
    for (index, item) in items.iter_mut().enumerate() {
        if index > first && item.name.is_known() {
            latest = item.name;
        }
        item.name = latest;
    }
}
