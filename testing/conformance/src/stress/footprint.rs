//! What the process holds between rounds, and whether that has grown.

use crate::rig::MIB;

#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    /// In use, without what the C library keeps of freed memory.
    heap_kib: usize,
    resident_mib: usize,
    threads: usize,
    descriptors: usize,
    mappings: usize,
}

/// Keeps freed memory out of the resident size. Left to itself, glibc raises its trim threshold, and
/// up to 64 MiB then stay at the top of each thread's arena, where `malloc_trim` does not reach.
pub(super) fn make_free_return_memory() {
    // SAFETY: they only set limits. Setting one freezes the other, so both are given.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

impl Footprint {
    pub(super) fn now() -> Self {
        // SAFETY: neither has a condition.
        let (_, heap) = unsafe { (libc::malloc_trim(0), libc::mallinfo2()) };
        let read = |name| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap();
        let entries = |name| std::fs::read_dir(format!("/proc/self/{name}")).unwrap().count();
        let pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
        Self {
            heap_kib: (heap.uordblks + heap.hblkhd) / 1024,
            resident_mib: pages * 4096 / MIB,
            threads: entries("task"),
            descriptors: entries("fd"),
            mappings: read("maps").lines().count(),
        }
    }

    pub(super) fn combine(self, other: Self, pick: fn(usize, usize) -> usize) -> Self {
        Self {
            heap_kib: pick(self.heap_kib, other.heap_kib),
            resident_mib: pick(self.resident_mib, other.resident_mib),
            threads: pick(self.threads, other.threads),
            descriptors: pick(self.descriptors, other.descriptors),
            mappings: pick(self.mappings, other.mappings),
        }
    }

    /// The C library caches small blocks and stacks, and a timeline's thread lingers a moment.
    pub(super) fn is_flat_since(self, early: Self) -> bool {
        self.heap_kib <= early.heap_kib + 256
            && self.resident_mib <= early.resident_mib + 32
            && self.threads <= early.threads + 2
            && self.descriptors <= early.descriptors
            && self.mappings <= early.mappings + 64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hint::black_box;
    use std::sync::Barrier;

    #[test]
    fn a_leak_is_growth_and_memory_that_threads_have_freed_is_not() {
        make_free_return_memory();
        let (early, together) = (Footprint::now(), Barrier::new(6));
        let churn = || {
            for _ in 0..3 {
                let block = black_box(vec![1u8; 16 * MIB]);
                together.wait();
                drop(block);
            }
        };
        std::thread::scope(|threads| (0..6).for_each(|_| _ = threads.spawn(churn)));
        // The threads leave the process a moment after the scope.
        let is_flat = crate::rig::eventually(|| Footprint::now().is_flat_since(early));
        let late = Footprint::now();
        assert!(is_flat, "it grew from {early:?} to {late:?}");

        let _held = black_box(vec![1u8; MIB]);
        assert!(!Footprint::now().is_flat_since(late));
    }
}
