//! Which of a device's memory types serves each kind.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use offload_hal::MemoryKind;

/// Mapped memory is always coherent. Vulkan guarantees such a type for every buffer, and with it no
/// flush can be missed and no two blocks can share a non-coherent atom.
const MAPPABLE: Flags =
    Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());
const ORDINARY: Flags =
    Flags::from_raw(MAPPABLE.as_raw() | Flags::DEVICE_LOCAL.as_raw() | Flags::HOST_CACHED.as_raw());

#[derive(Clone, Debug)]
pub(crate) struct MemoryTypes {
    /// The flags of each type, and the size of its heap.
    types: Vec<(Flags, u64)>,
    /// Device memory is mapped, since the CPU reads it through its caches.
    pub(crate) unified: bool,
}

impl MemoryTypes {
    pub(crate) fn new(
        memory: &vk::PhysicalDeviceMemoryProperties,
        shares_host_memory: bool,
    ) -> Self {
        let with_heap = |it: &vk::MemoryType| {
            (it.property_flags, memory.memory_heaps[it.heap_index as usize].size)
        };
        Self::from_list(
            memory.memory_types_as_slice().iter().map(with_heap).collect(),
            shares_host_memory,
        )
    }

    fn from_list(types: Vec<(Flags, u64)>, shares_host_memory: bool) -> Self {
        let local_heaps = types.iter().filter(|(flags, _)| flags.contains(Flags::DEVICE_LOCAL));
        let largest = local_heaps.map(|(_, heap)| *heap).max().unwrap_or(0);
        Self { unified: shares_host_memory && types.contains(&(ORDINARY, largest)), types }
    }

    pub(crate) fn is_mapped(&self, kind: MemoryKind) -> bool {
        kind != MemoryKind::Device || self.unified
    }

    /// The best type among the bits of `allowed`, and the size of its heap.
    pub(crate) fn choose(&self, kind: MemoryKind, allowed: u32) -> Option<(u32, u64)> {
        let usable = (0..).zip(&self.types).filter(|(index, (flags, _))| {
            allowed >> index & 1 == 1
                && ORDINARY.contains(*flags)
                && (!self.is_mapped(kind) || flags.contains(MAPPABLE))
        });
        let preference = |&(index, &(flags, heap)): &(u32, &(Flags, u64))| {
            let (local, cached) =
                (flags.contains(Flags::DEVICE_LOCAL), flags.contains(Flags::HOST_CACHED));
            let wanted_flags = match kind {
                MemoryKind::Device if self.unified => [local, cached],
                // The part of a card's memory that the host can see is often small and contended.
                MemoryKind::Device => [local, !flags.contains(Flags::HOST_VISIBLE)],
                _ => [cached, !local],
            };
            (wanted_flags, heap, std::cmp::Reverse(index))
        };
        usable.max_by_key(preference).map(|(index, (_, heap))| (index, *heap))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;
    const LOCAL: Flags = Flags::DEVICE_LOCAL;

    fn choices(types: &MemoryTypes) -> [u32; 3] {
        MemoryKind::ALL.map(|kind| types.choose(kind, u32::MAX).unwrap().0)
    }

    #[test]
    fn a_discrete_card_keeps_device_memory_unmapped_and_host_memory_cached() {
        let list = vec![
            (Flags::empty(), 48 * GIB),
            (LOCAL | MAPPABLE, GIB / 4),
            (LOCAL | Flags::DEVICE_COHERENT_AMD, 24 * GIB),
            (LOCAL, 24 * GIB),
            (MAPPABLE, 48 * GIB),
            (MAPPABLE | Flags::HOST_CACHED, 48 * GIB),
        ];
        let types = MemoryTypes::from_list(list, false);
        assert_eq!((choices(&types), types.unified), ([3, 5, 5], false));
        assert_eq!(types.choose(MemoryKind::Host, 0b011011), Some((4, 48 * GIB)));
        assert_eq!(types.choose(MemoryKind::Host, 0b001001), None);
    }

    #[test]
    fn non_coherent_memory_is_never_mapped() {
        let cached_only = LOCAL | Flags::HOST_VISIBLE | Flags::HOST_CACHED;
        let types =
            MemoryTypes::from_list(vec![(cached_only, 8 * GIB), (LOCAL | MAPPABLE, 8 * GIB)], true);
        assert_eq!((choices(&types), types.is_mapped(MemoryKind::Device)), ([0, 1, 1], false));
    }

    #[test]
    fn an_integrated_gpu_maps_device_memory_only_if_that_is_its_whole_heap() {
        let whole = MemoryTypes::from_list(vec![(LOCAL, 8 * GIB), (ORDINARY, 8 * GIB)], true);
        assert_eq!((choices(&whole), whole.unified), ([1, 1, 1], true));
        assert!(!MemoryTypes::from_list(vec![(LOCAL, 8 * GIB), (ORDINARY, GIB)], true).unified);
    }
}
