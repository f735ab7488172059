//! Intel's UMF: the disjoint pool with 2 MiB slabs, set to keep every slab that it has made.

use super::rivals::Allocator;
use anyhow::{Result, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::path::Path;

/// A pointer, a handle or a size.
type Word = usize;

pub struct Umf {
    pool: Word,
    malloc: unsafe extern "C" fn(Word, Word) -> Word,
    free: unsafe extern "C" fn(Word) -> i32,
}

impl Umf {
    /// A new pool. It and the libraries last until the process ends.
    pub fn load(folder: &Path) -> Result<Self> {
        // SAFETY: the functions are called as UMF 1.2's headers declare them.
        unsafe {
            let open = |name| Library::open(Some(folder.join(name)), RTLD_NOW | RTLD_GLOBAL);
            std::mem::forget(open("libhwloc.so.15")?);
            let umf = std::mem::ManuallyDrop::new(open("libumf.so.1")?);
            let table = |name: &str| anyhow::Ok(umf.get::<unsafe extern "C" fn() -> Word>(name)?());
            macro_rules! call {
                ($name:literal $(, $argument:expr => $kind:ty)*) => {{
                    let status = umf.get::<unsafe extern "C" fn($($kind),*) -> i32>($name)?($($argument),*);
                    ensure!(status == 0, "{} returned {status}", $name);
                }};
            }

            let [mut os_settings, mut provider, mut settings, mut pool]: [Word; 4] = [0; 4];
            call!("umfOsMemoryProviderParamsCreate", &raw mut os_settings => *mut Word);
            let os = table("umfOsMemoryProviderOps")?;
            call!("umfMemoryProviderCreate", os => Word, os_settings => Word, &raw mut provider => *mut Word);
            call!("umfDisjointPoolParamsCreate", &raw mut settings => *mut Word);
            call!("umfDisjointPoolParamsSetSlabMinSize", settings => Word, 2 << 20 => Word);
            call!("umfDisjointPoolParamsSetMaxPoolableSize", settings => Word, 2 << 20 => Word);
            call!("umfDisjointPoolParamsSetCapacity", settings => Word, 1 << 20 => Word);
            call!("umfDisjointPoolParamsSetMinBucketSize", settings => Word, 256 => Word);
            let disjoint = table("umfDisjointPoolOps")?;
            call!("umfPoolCreate", disjoint => Word, provider => Word, settings => Word, 0 => u32, &raw mut pool => *mut Word);
            Ok(Self { pool, malloc: *umf.get("umfPoolMalloc")?, free: *umf.get("umfFree")? })
        }
    }
}

impl Allocator for Umf {
    #[inline]
    fn allocate(&self, size: u64) -> u64 {
        // SAFETY: the pool is never destroyed.
        let address = unsafe { (self.malloc)(self.pool, size as Word) };
        assert_ne!(address, 0);
        address as u64
    }

    #[inline]
    fn free(&self, address: u64) {
        // SAFETY: the workloads free each block once.
        assert_eq!(unsafe { (self.free)(address as Word) }, 0);
    }
}
