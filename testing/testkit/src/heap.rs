//! Counts each thread's heap allocations. A simulated driver has an allocator of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The allocator that a program must install for [`allocations_in`].
#[derive(Debug)]
pub struct CountingHeap;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountingHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller guarantees that the size is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller guarantees that the size is not zero.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller guarantees that the block came from here, with this layout.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees that the block came from here, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How often `work` allocates on this thread.
///
/// # Panics
/// If the program has another allocator, since the count would then always be zero.
pub fn allocations_in<E>(work: impl FnOnce() -> Result<(), E>) -> Result<u64, E> {
    drop(std::hint::black_box(Box::new(0)));
    let before = ALLOCATIONS.get();
    assert!(before > 0, "`CountingHeap` is not the global allocator");
    work().map(|()| ALLOCATIONS.get() - before)
}
