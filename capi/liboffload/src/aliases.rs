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

    /// The device's address for a pointer of the API.
    #[inline]
    pub(crate) fn resolve(&self, pointer: u64) -> DevicePtr {
        let alias = || {
            let (first, (device, size)) =
                lock(&self.blocks).range(..=pointer).next_back().map(|(at, it)| (*at, *it))?;
            (pointer - first < size).then(|| device.offset(pointer - first))
        };
        self.are_in_use.load(Relaxed).then(alias).flatten().unwrap_or(DevicePtr(pointer))
    }

    /// Like [`resolve`](Self::resolve), but a pointer to the start of a block ends its alias.
    #[inline]
    pub(crate) fn remove(&self, pointer: u64) -> DevicePtr {
        let removed = self.are_in_use.load(Relaxed).then(|| lock(&self.blocks).remove(&pointer));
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
        assert_eq!([1001, 1000, 1000].map(|at| aliases.remove(at).0), [51, 50, 1000]);
    }
}
