//! A construct's list items, as the compiler passes them and as mappers expand them.

use crate::abi::{Lists, MapType, Name};
use crate::report::{Failure, Result, inform};
use crate::transfer::pointer_at;
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;

/// A mapper's components keep only the direction of the clause that they stand for.
const MODIFIERS: u64 =
    MapType::ALWAYS | MapType::DELETE | MapType::CLOSE | MapType::PRESENT | MapType::HOLD;

#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub(crate) base: usize,
    pub(crate) begin: usize,
    pub(crate) size: usize,
    pub(crate) kind: MapType,
    pub(crate) name: Name,
    /// It is the part of a struct that spans the members which follow.
    pub(crate) has_members: bool,
}

pub(crate) type Items = SmallVec<[Item; 12]>;

#[derive(Clone, Copy)]
pub(crate) struct Clauses {
    count: usize,
    lists: Lists,
}

impl Item {
    #[inline]
    pub(crate) fn new(base: usize, begin: usize, size: i64, kind: MapType, name: Name) -> Self {
        Self { base, begin, size: size as usize, kind, name, has_members: false }
    }

    #[inline]
    pub(crate) fn range(&self) -> Range<usize> {
        self.begin..self.begin.saturating_add(self.size)
    }

    /// Whether it stands for storage in the table.
    #[inline]
    pub(crate) fn is_storage(&self) -> bool {
        !self.kind.has(MapType::LITERAL | MapType::PRIVATE | MapType::ATTACH)
    }

    /// The address that the program indexes from.
    ///
    /// # Safety
    /// The item is a compiler's.
    #[inline]
    pub(crate) unsafe fn origin(&self) -> usize {
        let is_indirect = self.kind.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH);
        // SAFETY: the caller's contract.
        if is_indirect { unsafe { pointer_at(self.base) } } else { self.base }
    }

    #[cold]
    pub(crate) fn refuse(&self, why: impl fmt::Display) -> Failure {
        Failure::new(format_args!("{self} {why}"))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes at {:#x})", self.name, self.size as i64, self.begin)
    }
}

impl Clauses {
    /// # Safety
    /// The lists are a compiler's, of `count` items, and outlive this value.
    #[inline]
    pub(crate) unsafe fn new(count: i32, lists: Lists) -> Self {
        Self { count: count.max(0) as usize, lists }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<Item> {
        let Lists { bases, begins, sizes, types, names, .. } = self.lists;
        // SAFETY: the index is in range, and only the names may be missing.
        (index < self.count).then(|| unsafe {
            let name = if names.is_null() { Name::UNKNOWN } else { *names.add(index) };
            Item::new(
                *bases.add(index),
                *begins.add(index),
                *sizes.add(index),
                *types.add(index),
                name,
            )
        })
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Item> {
        (0..self.count).filter_map(|index| self.get(index))
    }

    /// Gives the program the device's address for an item.
    pub(crate) fn answer(&self, index: usize, address: u64) {
        assert!(index < self.count);
        // SAFETY: the index is in range.
        unsafe { self.lists.bases.add(index).write(address as usize) };
    }

    /// The items, with each that has a mapper replaced by what the mapper gives.
    #[inline]
    pub(crate) fn expand(&self, items: &mut Items) -> Result<()> {
        // The index among the clauses and among the items of the last one that may have members.
        let mut parent = None;
        for (index, item) in self.iter().enumerate() {
            inform!(ARGUMENTS, "item {index} is {item}, of map type {:#x}", item.kind.0);
            if item.size > isize::MAX as usize {
                return Err(item.refuse("has a negative length"));
            }
            // SAFETY: the list is null, or has an entry for each item.
            let mapper =
                unsafe { self.lists.mappers.as_ref().and_then(|_| *self.lists.mappers.add(index)) };
            match (item.kind.parent(), parent) {
                (None, _) => parent = mapper.is_none().then_some((index, items.len())),
                (Some(named), Some((last, at))) if named == last => {
                    items[at].has_members = true;
                    cover(&mut items[at], &item);
                }
                _ => {}
            }
            let Some(mapper) = mapper else {
                items.push(item);
                continue;
            };
            let first = items.len();
            // SAFETY: the mapper is the compiler's for this item, and only pushes to the handle.
            unsafe {
                mapper(
                    std::ptr::from_mut(items).cast(),
                    item.base,
                    item.begin,
                    item.size as i64,
                    item.kind,
                    item.name,
                )
            };
            for component in &mut items[first..] {
                // An empty member has no storage that could be present.
                let excused = if component.size == 0 { MapType::PRESENT } else { 0 };
                component.kind.0 |= item.kind.0 & MODIFIERS & !excused;
                component.name =
                    if component.name.0.is_null() { item.name } else { component.name };
                if component.size > isize::MAX as usize {
                    return Err(component.refuse("has a negative length"));
                }
            }
            cover_components(&mut items[first..]);
            // The mapper's own components do not say how the item was reached.
            if item.kind.has(MapType::POINTER_AND_OBJECT) {
                let kind = MapType(item.kind.0 & !(MapType::TO | MapType::FROM));
                items.push(Item { kind, size: 0, ..item });
            }
        }
        Ok(())
    }
}

/// For several nested members, clang may give a span that is too short for them.
fn cover(parent: &mut Item, member: &Item) {
    let is_inside =
        member.is_storage() && !member.kind.has(MapType::POINTER_AND_OBJECT | MapType::STRIDED);
    if is_inside && member.base == parent.base && member.size > 0 && parent.is_storage() {
        let end = parent.range().end.max(member.range().end);
        parent.begin = parent.begin.min(member.begin);
        parent.size = end - parent.begin;
    }
}

/// A mapper does not say which component is a struct's span, but that one comes first and moves no data.
fn cover_components(components: &mut [Item]) {
    let mut span = 0;
    for index in 1..components.len() {
        let (component, parent) = (components[index], &mut components[span]);
        if component.kind.has(MapType::POINTER_AND_OBJECT) || !component.is_storage() {
            continue;
        }
        let is_span = !parent.kind.has(MapType::TO | MapType::FROM | MapType::POINTER_AND_OBJECT);
        if is_span && component.base == parent.base {
            cover(parent, &component);
        } else {
            span = index;
        }
    }
}
