//! Host and managed memory that the CPU and its device see at different addresses, as is usual on
//! Vulkan. The API has one pointer for both, and gives the CPU's.

use offload_rt::hal::lock;
use offload_rt::raw::DevicePtr;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Aliases {
    /// Relaxed: whatever hands a pointer to another thread orders this too.
    are_in_use: AtomicBool,
    /// From the CPU's address to the device's and the size.
    blocks: Mutex<BTreeMap<u64, (DevicePtr, u64)>>,
}

impl Aliases {
    pub(crate) fn insert(&self, host: u64, device: DevicePtr, size: u64) {
        self.are_in_use.store(true, Relaxed);
        lock(&self.blocks).insert(host, (device, size));
    }

    #[inline]
    pub(crate) fn are_in_use(&self) -> bool {
        self.are_in_use.load(Relaxed)
    }

    /// The device's address for a pointer of the API.
    #[inline]
    pub(crate) fn resolve(&self, pointer: u64) -> DevicePtr {
        let inside = self.below(pointer).filter(|(_, offset, size)| offset < size);
        inside.map_or(DevicePtr(pointer), |(base, offset, _)| base.offset(offset))
    }

    /// For a kernel, which may also take a block's end, and needs the CPU's address for another device's.
    #[inline]
    pub(crate) fn resolve_argument(&self, word: u64, is_own: impl Fn(DevicePtr) -> bool) -> u64 {
        let own = self.below(word).filter(|(base, offset, size)| offset <= size && is_own(*base));
        own.map_or(word, |(base, offset, _)| base.offset(offset).0)
    }

    /// The last block to start by `pointer`: its device's address, the pointer's offset, and its size.
    #[inline]
    fn below(&self, pointer: u64) -> Option<(DevicePtr, u64, u64)> {
        if self.are_in_use() { self.search(pointer) } else { None }
    }

    #[inline(never)]
    fn search(&self, pointer: u64) -> Option<(DevicePtr, u64, u64)> {
        let blocks = lock(&self.blocks);
        let (first, (base, size)) = blocks.range(..=pointer).next_back()?;
        Some((*base, pointer - first, *size))
    }

    /// Like [`resolve`](Self::resolve), but a pointer to the start of a block ends its alias.
    #[inline]
    pub(crate) fn remove(&self, pointer: u64) -> DevicePtr {
        let removed = self.are_in_use().then(|| lock(&self.blocks).remove(&pointer));
        removed.flatten().map_or_else(|| self.resolve(pointer), |(device, _)| device)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pointers_into_a_live_block_are_translated() {
        let aliases = Aliases::default();
        aliases.insert(1000, DevicePtr(50), 10);
        assert_eq!([999, 1000, 1009, 1010].map(|at| aliases.resolve(at).0), [999, 50, 59, 1010]);
        let argument = |(word, is_own)| aliases.resolve_argument(word, |_| is_own);
        assert_eq!([(1010, true), (1011, true), (1000, false)].map(argument), [60, 1011, 1000]);
        assert_eq!([1001, 1000, 1000].map(|at| aliases.remove(at).0), [51, 50, 1000]);
    }
}
