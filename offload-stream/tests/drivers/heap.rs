//! Counting a thread's allocations. A simulated driver has an allocator of its own, so its do not count.

use offload_rt::Result;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct CountingHeap;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for CountingHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller guarantees that the size is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the block came from the system, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: CountingHeap = CountingHeap;

/// How often `work` allocates on this thread.
pub fn allocations_in(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    let before = ALLOCATIONS.get();
    work().map(|()| ALLOCATIONS.get() - before)
}

#[test]
fn an_allocation_is_counted() -> Result<()> {
    let boxes = || {
        drop(std::hint::black_box(Box::new(1)));
        Ok(())
    };
    assert_eq!(allocations_in(boxes)?, 1);
    Ok(())
}
