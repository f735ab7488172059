//! Fortran character variables of deferred or assumed length.
//!
//! flang sizes their entries as if each element had one character. The descriptor has the real length.

use super::Item;
use crate::map::MapEntry;

/// `CFI_VERSION` and `CFI_type_char` of flang's `ISO_Fortran_binding.h`.
const VERSION: i32 = 20_240_719;
const CHARACTER: i8 = 40;

/// The start of a descriptor. One `Dimension` for each rank follows.
#[repr(C)]
struct Header {
    address: usize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    element_type: i8,
    _attributes: [u8; 2],
}

#[repr(C)]
struct Dimension {
    _lower: isize,
    extent: usize,
    stride: usize,
}

/// The real size of what a `POINTER_AND_OBJECT` entry points to, if it is a whole character variable
/// that flang has cut short. `earlier` are the items of the same variable.
pub(super) fn real_size(entry: &MapEntry, earlier: &[Item]) -> Option<usize> {
    // flang lists a descriptor's first word just before what it points to.
    let word =
        earlier.last().filter(|word| word.host == entry.pointer() && word.name.is_from_flang())?;
    let header = std::ptr::with_exposed_provenance::<Header>(word.host.start);
    // SAFETY: in flang's entries such a pointer is the first word of a descriptor, which has a header.
    let Header { address, element_bytes, version, rank, element_type, .. } =
        unsafe { header.read_unaligned() };
    if (version, element_type, address) != (VERSION, CHARACTER, entry.begin) {
        return None;
    }
    let mut count = 1usize;
    for index in 0..usize::from(rank) {
        // SAFETY: the descriptor has as many dimensions as its header says.
        let dimension = unsafe { header.add(1).cast::<Dimension>().add(index).read_unaligned() };
        if dimension.stride != count.checked_mul(element_bytes)? {
            return None;
        }
        count = count.checked_mul(dimension.extent)?;
    }
    // A section of an array of fixed length may happen to have that size too.
    let name = earlier.iter().rev().take(4).find_map(|item| item.name.expression());
    let is_whole = entry.size == count && !name.is_some_and(|name| name.ends_with(')'));
    count.checked_mul(element_bytes).filter(|_| is_whole)
}
