//! The entries that a compiler passes for a construct's clauses.

use crate::abi::{Lists, MapType, Mapper};
use crate::source::Name;
use std::ops::Range;
use std::ptr::with_exposed_provenance;

/// One entry, as the compiler or one of its mappers made it. Nothing else makes one, so the
/// addresses in it are what its map type says they are.
#[derive(Clone, Copy)]
pub(crate) struct MapEntry {
    /// The variable, or the value of the pointer, that the program indexes from. For an
    /// [indirect](Self::is_indirect) entry, the address of that pointer.
    pub(crate) base: usize,
    pub(crate) begin: usize,
    pub(crate) size: usize,
    pub(crate) kind: MapType,
    pub(crate) name: Name,
}

/// A construct's entries.
#[derive(Clone, Copy)]
pub(crate) struct Entries {
    count: usize,
    lists: Lists,
}

impl MapEntry {
    #[inline]
    pub(crate) fn range(&self) -> Range<usize> {
        self.begin..self.begin.saturating_add(self.size)
    }

    #[inline]
    pub(crate) fn is_indirect(&self) -> bool {
        self.kind.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH)
    }

    /// Where the pointer of an [indirect](Self::is_indirect) entry lies.
    #[inline]
    pub(crate) fn pointer(&self) -> Range<usize> {
        self.base..self.base.saturating_add(size_of::<usize>())
    }

    /// What OpenMP calls the base address. Do not ask at the end of a data region, by when
    /// [`Entries::answer`] may have replaced the base.
    #[inline]
    pub(crate) fn base_address(&self) -> usize {
        if !self.is_indirect() || self.base == 0 {
            return self.base;
        }
        // SAFETY: the base of an indirect entry is the address of one of the program's pointers.
        unsafe { pointer_at(self.base) }
    }
}

impl Entries {
    /// # Safety
    /// The lists come unchanged from the compiler, have `count` entries, and outlive this value.
    #[inline]
    pub(crate) unsafe fn new(count: i32, lists: Lists) -> Self {
        Self { count: count.max(0) as usize, lists }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = MapEntry> {
        let Lists { bases, begins, sizes, types, names, .. } = self.lists;
        // SAFETY: each index is in range, and only the names may be missing.
        (0..self.count).map(move |index| unsafe {
            MapEntry {
                base: *bases.add(index),
                begin: *begins.add(index),
                size: *sizes.add(index) as usize,
                kind: *types.add(index),
                name: if names.is_null() { Name::UNKNOWN } else { *names.add(index) },
            }
        })
    }

    #[inline]
    pub(crate) fn mapper(&self, index: usize) -> Option<Mapper> {
        if self.lists.mappers.is_null() || index >= self.count {
            return None;
        }
        // SAFETY: the list is there, and the index is in range.
        unsafe { *self.lists.mappers.add(index) }
    }

    /// An address in the executable or library that the construct is in: clang's map types are constants.
    pub(crate) fn caller(&self) -> usize {
        self.lists.types.addr()
    }

    /// Gives the program a device address, in place of an entry's base.
    pub(crate) fn answer(&self, index: usize, address: u64) {
        assert!(index < self.count);
        // SAFETY: the index is in range.
        unsafe { self.lists.bases.add(index).write(address as usize) };
    }
}

/// The value of the host's pointer at `address`.
///
/// # Safety
/// Eight bytes can be read there.
#[inline]
pub(crate) unsafe fn pointer_at(address: usize) -> usize {
    // SAFETY: the caller guarantees that a word is readable there. A packed struct may hold them at any address.
    unsafe { with_exposed_provenance::<usize>(address).read_unaligned() }
}
