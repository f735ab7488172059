//! What clang and flang pass, as they lay it out.

use crate::source::Name;
use std::ffi::c_char;

/// The images and entries of one executable or library.
#[repr(C)]
pub(crate) struct Descriptor {
    pub(crate) image_count: i32,
    pub(crate) images: *const ImageRange,
    pub(crate) first_entry: *const Entry,
    pub(crate) entries_end: *const Entry,
}

#[repr(C)]
pub(crate) struct ImageRange {
    pub(crate) start: *const u8,
    pub(crate) end: *const u8,
    _entries: [usize; 2],
}

/// A kernel, a global, or the unit's `requires` directives.
#[repr(C)]
pub(crate) struct Entry {
    /// Before LLVM 20, this was the address.
    pub(crate) reserved: u64,
    pub(crate) version: u16,
    pub(crate) language: u16,
    pub(crate) flags: u32,
    pub(crate) address: usize,
    pub(crate) name: *const c_char,
    pub(crate) size: usize,
    pub(crate) data: u64,
    _auxiliary: usize,
}

impl Entry {
    pub(crate) const OPENMP: u16 = 1;
    pub(crate) const LINK: u32 = 0x1;
    pub(crate) const INDIRECT: u32 = 0x8;
    pub(crate) const REQUIRES: u32 = 0x10;
    pub(crate) const VTABLE: u32 = 0x20;
    /// In the data of a `REQUIRES` entry.
    pub(crate) const UNIFIED_SHARED_MEMORY: u64 = 0x8;
}

/// The parallel arrays that describe a construct's map clauses.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Lists {
    pub(crate) bases: *mut usize,
    pub(crate) begins: *const usize,
    pub(crate) sizes: *const i64,
    pub(crate) types: *const MapType,
    pub(crate) names: *const Name,
    pub(crate) mappers: *const Option<Mapper>,
}

pub(crate) type Mapper = unsafe extern "C" fn(*mut (), usize, usize, i64, MapType, Name);

#[repr(C)]
pub(crate) struct KernelArguments {
    pub(crate) version: u32,
    pub(crate) count: i32,
    pub(crate) lists: Lists,
    pub(crate) trip_count: u64,
    pub(crate) flags: u64,
    pub(crate) teams: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) block_memory: u32,
}

impl KernelArguments {
    #[inline]
    pub(crate) fn is_nowait(&self) -> bool {
        self.flags & 1 != 0
    }

    /// The teams along each axis, or zero if the choice is ours. Without a `teams` construct the count is −1.
    pub(crate) fn team_counts(&self) -> [u32; 3] {
        self.teams.map(|count| if count == u32::MAX { 1 } else { count })
    }

    pub(crate) fn requested_teams(&self) -> u32 {
        self.team_counts()[0]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct MapType(pub(crate) u64);

impl MapType {
    pub(crate) const TO: u64 = 0x1;
    pub(crate) const FROM: u64 = 0x2;
    pub(crate) const ALWAYS: u64 = 0x4;
    pub(crate) const DELETE: u64 = 0x8;
    pub(crate) const POINTER_AND_OBJECT: u64 = 0x10;
    pub(crate) const PARAMETER: u64 = 0x20;
    pub(crate) const RETURNED: u64 = 0x40;
    pub(crate) const PRIVATE: u64 = 0x80;
    pub(crate) const LITERAL: u64 = 0x100;
    pub(crate) const IMPLICIT: u64 = 0x200;
    pub(crate) const CLOSE: u64 = 0x400;
    pub(crate) const PRESENT: u64 = 0x1000;
    pub(crate) const HOLD: u64 = 0x2000;
    pub(crate) const ATTACH: u64 = 0x4000;
    /// With `RETURNED`: the answer for storage that is not mapped is null.
    pub(crate) const NULL_IF_ABSENT: u64 = 0x8000;
    pub(crate) const STRIDED: u64 = 1 << 44;

    /// Whether it has any of `bits`.
    #[inline]
    pub(crate) fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }

    /// The index of the struct that it is a member of.
    #[inline]
    pub(crate) fn parent(self) -> Option<usize> {
        ((self.0 >> 48) as usize).checked_sub(1)
    }

    /// A reference, a pointer or `this` that a lambda has captured.
    #[inline]
    pub(crate) fn is_capture(self) -> bool {
        let all = Self::POINTER_AND_OBJECT | Self::LITERAL | Self::IMPLICIT;
        self.0 & all == all
    }
}
