//! Creating a pool, allocating and freeing.

use crate::backing::{Callbacks, offload_pool_backing};
use crate::status::{Result, all_zero, boundary, invalid, offload_pool_status, required};
use offload_backings::GpuPool;
use offload_mem::{Address, MemoryKind, Pool, PoolOptions};
use std::mem::MaybeUninit;

/// A pool.
#[derive(Debug)]
pub struct offload_pool(pub(crate) Owner);

#[derive(Debug)]
pub(crate) enum Owner {
    /// Its counters are the caller's.
    Plain(Pool),
    /// Its counters are streams.
    Gpu(GpuPool),
}

impl offload_pool {
    #[inline]
    pub(crate) fn pool(&self) -> &Pool {
        match &self.0 {
            Owner::Plain(pool) => pool,
            Owner::Gpu(pool) => pool.pool(),
        }
    }
}

/// Where a pool's memory lives. The pool only reports it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum offload_pool_kind {
    /// On the device.
    OFFLOAD_POOL_DEVICE = 0,
    /// Pinned host memory.
    OFFLOAD_POOL_HOST = 1,
    /// Memory that both use.
    OFFLOAD_POOL_SHARED = 2,
}

/// By `offload_pool_kind`.
pub(crate) const KINDS: [MemoryKind; 3] =
    [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared];

/// A pool's settings. All zeros are the defaults.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct offload_pool_options {
    /// An `offload_pool_kind`, which lookups report.
    pub kind: u32,
    /// Whether `release_threshold` applies. If not, idle memory stays until it is trimmed.
    pub use_release_threshold: u32,
    /// A number that lookups report, such as a device's index.
    pub owner: u64,
    /// The most bytes to hold from the backing, or 0 for no limit.
    pub budget: u64,
    /// The most idle bytes to keep. Past it, a free may call the backing.
    pub release_threshold: u64,
    /// For a CUDA or HIP pool, an `offload_pool_gpu_memory`.
    pub gpu_memory: u64,
    /// Zero.
    pub reserved: [u64; 7],
}

impl offload_pool_options {
    fn to_options(self) -> Result<PoolOptions> {
        all_zero(&self.reserved, "options")?;
        let kind = KINDS.get(self.kind as usize);
        let kind = kind.ok_or_else(|| invalid(format!("{} is not a kind of memory", self.kind)))?;
        let mut options = PoolOptions::new().kind(*kind).owner(self.owner);
        if self.budget != 0 {
            options = options.budget(self.budget);
        }
        if self.use_release_threshold != 0 {
            options = options.release_threshold(self.release_threshold);
        }
        Ok(options)
    }
}

/// Views an output argument, which may be uninitialised.
///
/// # Safety
/// It is null or writable, and nothing else uses it meanwhile.
#[inline]
pub(crate) unsafe fn output<'a, T>(pointer: *mut T) -> Option<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller guarantees that `pointer` is null, or writable and not otherwise in use.
    unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }
}

/// Writes the pool that `open` makes of the options to `pool`.
///
/// # Safety
/// `pool` is null or writable.
pub(crate) unsafe fn create(
    options: Option<&offload_pool_options>,
    pool: *mut *mut offload_pool,
    open: impl FnOnce(&offload_pool_options, PoolOptions) -> Result<Owner>,
) -> Result<()> {
    // SAFETY: the caller guarantees that it is null or writable.
    let created = required(unsafe { output(pool) }, "pool")?;
    let options = options.copied().unwrap_or_default();
    let owner = open(&options, options.to_options()?)?;
    created.write(Box::into_raw(Box::new(offload_pool(owner))));
    Ok(())
}

/// Creates a pool on your own callbacks. It copies `backing` and the optional `options`, and calls nothing yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_create(
    backing: Option<&offload_pool_backing>,
    options: Option<&offload_pool_options>,
    pool: *mut *mut offload_pool,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires working callbacks, and `pool` to be null or writable.
        unsafe {
            let callbacks = Callbacks::new(required(backing, "backing")?)?;
            create(options, pool, |_, settings| callbacks.into_pool(settings).map(Owner::Plain))
        }
    })
}

/// Gives all memory back, live and deferred blocks too, so your work must be over. The pool is gone
/// even if a callback fails. Null is accepted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_destroy(pool: *mut offload_pool) -> offload_pool_status {
    // SAFETY: the header requires `pool` to come from this library, with no other call in progress.
    let owned = (!pool.is_null()).then(|| unsafe { Box::from_raw(pool) });
    boundary(|| match owned.map(|owned| owned.0) {
        Some(Owner::Plain(pool)) => Ok(pool.close()?),
        Some(Owner::Gpu(pool)) => Ok(pool.close()?),
        None => Ok(()),
    })
}

/// Allocates `size` bytes at a multiple of `align`, a power of two. Even zero bytes get an address
/// of their own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_allocate(
    pool: Option<&offload_pool>,
    size: u64,
    align: u64,
    address: *mut u64,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires `address` to be null or writable.
        let (pool, address) =
            (required(pool, "pool")?, required(unsafe { output(address) }, "address")?);
        address.write(pool.pool().allocate(size, align)?.0);
        Ok(())
    })
}

/// Frees the block that starts at `address`. A second free is caught until the address is handed
/// out again.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_free(
    pool: Option<&offload_pool>,
    address: u64,
) -> offload_pool_status {
    boundary(|| Ok(required(pool, "pool")?.pool().free(Address(address))?))
}

/// Empties every thread's cache and gives all idle memory back. `released` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_trim(
    pool: Option<&offload_pool>,
    released: *mut u64,
) -> offload_pool_status {
    boundary(|| {
        let bytes = required(pool, "pool")?.pool().trim()?;
        // SAFETY: the header requires `released` to be null or writable.
        if let Some(released) = unsafe { output(released) } {
            released.write(bytes);
        }
        Ok(())
    })
}

/// Sets `bytes` of mapped memory aside for `offload_pool_allocate_reserved`, or shrinks the reserve
/// towards that as far as its blocks allow.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_set_reserve(
    pool: Option<&offload_pool>,
    bytes: u64,
) -> offload_pool_status {
    boundary(|| Ok(required(pool, "pool")?.pool().set_reserve(bytes).map(drop)?))
}

/// Allocates from the reserve. It neither runs a callback nor waits for a thread that does, and
/// freeing the block refills the reserve at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_allocate_reserved(
    pool: Option<&offload_pool>,
    size: u64,
    align: u64,
    address: *mut u64,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires `address` to be null or writable.
        let address = required(unsafe { output(address) }, "address")?;
        address.write(required(pool, "pool")?.pool().allocate_reserved(size, align)?.0);
        Ok(())
    })
}
