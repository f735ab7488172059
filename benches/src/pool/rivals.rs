//! Allocators behind one interface.

use offload_mem::{Address, CountingBacking, Pool, PoolOptions};
use rustc_hash::FxHashMap;
use std::sync::Mutex;

const ALIGN: u64 = 256;

pub trait Allocator: Sync {
    fn allocate(&self, size: u64) -> u64;
    fn free(&self, address: u64);
}

/// The default configuration. The pool never touches its memory, so addresses alone will do.
pub fn our_pool() -> Pool {
    Pool::with_virtual_memory(CountingBacking::new(), PoolOptions::new())
}

impl Allocator for Pool {
    #[inline]
    fn allocate(&self, size: u64) -> u64 {
        Pool::allocate(self, size, ALIGN).unwrap().0
    }

    #[inline]
    fn free(&self, address: u64) {
        Pool::free(self, Address(address)).unwrap();
    }
}

pub struct Mimalloc;

impl Allocator for Mimalloc {
    #[inline]
    fn allocate(&self, size: u64) -> u64 {
        // SAFETY: mimalloc's allocation accepts any size, on any thread.
        unsafe { libmimalloc_sys::mi_malloc(size as usize) as u64 }
    }

    #[inline]
    fn free(&self, address: u64) {
        // SAFETY: the workloads free each block once.
        unsafe { libmimalloc_sys::mi_free(address as _) }
    }
}

/// It counts in units of 256 bytes, and a map leads from an offset to its handle.
pub struct OffsetAllocator(
    Mutex<(offset_allocator::Allocator, FxHashMap<u32, offset_allocator::Allocation>)>,
);

impl OffsetAllocator {
    pub fn new() -> Self {
        Self(Mutex::new((offset_allocator::Allocator::new(1 << 26), FxHashMap::default())))
    }
}

impl Allocator for OffsetAllocator {
    #[inline]
    fn allocate(&self, size: u64) -> u64 {
        let (allocator, handles) = &mut *self.0.lock().unwrap();
        let handle = allocator.allocate(size.div_ceil(ALIGN) as u32).unwrap();
        handles.insert(handle.offset, handle);
        u64::from(handle.offset) * ALIGN
    }

    #[inline]
    fn free(&self, address: u64) {
        let (allocator, handles) = &mut *self.0.lock().unwrap();
        allocator.free(handles.remove(&((address / ALIGN) as u32)).unwrap());
    }
}
