//! `use_device_ptr` and `use_device_addr`: telling the program where its data is on the device.

use super::Decision;
use crate::abi::MapType;
use crate::map::{Entries, MapEntry};

/// The size of a Fortran scalar's descriptor, which has no dimensions.
const SMALLEST_DESCRIPTOR: usize = 24;

impl Decision<'_> {
    #[inline]
    pub(crate) fn give_device_addresses(&mut self, entries: &Entries) {
        if entries.iter().any(|entry| entry.kind.has(MapType::RETURNED)) {
            self.answer_each(entries);
        }
    }

    #[inline(never)]
    fn answer_each(&mut self, entries: &Entries) {
        // The latest variable's own entry, and whether any of its members has asked for an address.
        let (mut variable, mut member_has_asked) = (None, false);
        for (index, entry) in entries.iter().enumerate() {
            let is_member = entry.kind.parent().is_some();
            if !is_member {
                (variable, member_has_asked) = (Some(entry), false);
            }
            if member_has_asked
                && entry.kind.has(MapType::POINTER_AND_OBJECT)
                && let Some(descriptor) =
                    variable.filter(|it| it.begin == entry.base && it.size >= SMALLEST_DESCRIPTOR)
                && entry.name.is_from_flang()
            {
                entries.answer(index, self.lend_descriptor(&descriptor, &entry));
            } else if entry.kind.has(MapType::RETURNED) {
                entries.answer(index, self.device_address(&entry));
                member_has_asked |= is_member;
            }
        }
    }

    fn device_address(&mut self, entry: &MapEntry) -> u64 {
        if entry.kind.has(MapType::NULL_IF_ABSENT)
            && !self.device.maps_in_place()
            && self.table.matching(&entry.range()).is_none()
        {
            return entry.base_address().wrapping_sub(entry.begin) as u64;
        }
        self.translate(entry.base_address(), &entry.range())
    }

    /// For an allocatable or a pointer, flang takes the answer in the array's entry for a descriptor,
    /// and reads it on the host. So it gets a copy of its own, with the device's address in it.
    #[cold]
    fn lend_descriptor(&mut self, descriptor: &MapEntry, array: &MapEntry) -> u64 {
        let mut copy = vec![0u64; descriptor.size.div_ceil(8)].into_boxed_slice();
        let original = std::ptr::with_exposed_provenance::<u8>(descriptor.begin);
        // SAFETY: the entry names that many bytes of the program's, and the copy has as many.
        unsafe { original.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), descriptor.size) };
        copy[0] = self.translate(array.base_address(), &array.range());
        let address = copy.as_mut_ptr().expose_provenance();
        self.table.lent_descriptors.insert(address, copy);
        address as u64
    }

    /// The end of a data region passes the same entries, with the answers still in them.
    #[inline]
    pub(crate) fn take_descriptors_back(&mut self, entries: &Entries) {
        if !self.table.lent_descriptors.is_empty() {
            for entry in entries.iter().filter(MapEntry::is_indirect) {
                self.table.lent_descriptors.remove(&entry.base);
            }
        }
    }
}
