//! The caller's table of callbacks, as a backing.

use crate::status::{Result, all_zero, invalid, offload_pool_status};
use offload_mem::{
    Address, BackingError, Chunk, ChunkBacking, Counters, Pool, PoolOptions, SyncPoint,
    VirtualBacking,
};
use std::ffi::{c_int, c_void};

/// A piece of memory, or a reserved range of addresses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct offload_pool_chunk {
    /// Its first address. Any 64-bit value will do.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// A word of your own, such as a buffer handle. Lookups give it back.
    pub handle: u64,
    /// A second such word, meant for the address of a host mapping.
    pub mapping: u64,
}

/// Where a pool gets its memory. Set either `allocate` and `free`, or the four calls of virtual
/// memory, whose sizes and addresses are multiples of 2 MiB.
///
/// A callback returns 0, `OFFLOAD_POOL_OUT_OF_MEMORY` to have the pool make room and ask for less,
/// or any other code to fail. It may run on any thread that calls the pool, beside other callbacks,
/// and with none of the pool's locks held. It must not unwind, and of this pool's functions
/// it may call only those that free or look.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct offload_pool_backing {
    /// The first argument of every callback.
    pub user: *mut c_void,
    /// Obtains `chunk->size` bytes, and fills in the rest of `chunk`. `align` is only a wish.
    pub allocate: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            chunk: *mut offload_pool_chunk,
            align: u64,
        ) -> c_int,
    >,
    /// Gives a chunk back.
    pub free:
        Option<unsafe extern "C" fn(user: *mut c_void, chunk: *const offload_pool_chunk) -> c_int>,
    /// Reserves `range->size` bytes of addresses, and fills in the rest of `range`.
    pub reserve:
        Option<unsafe extern "C" fn(user: *mut c_void, range: *mut offload_pool_chunk) -> c_int>,
    /// Puts memory behind `extent`, and may set its `handle`.
    pub map:
        Option<unsafe extern "C" fn(user: *mut c_void, extent: *mut offload_pool_chunk) -> c_int>,
    /// Gives back the memory of one whole extent.
    pub unmap:
        Option<unsafe extern "C" fn(user: *mut c_void, extent: *const offload_pool_chunk) -> c_int>,
    /// Gives back a range in which nothing is mapped.
    pub release:
        Option<unsafe extern "C" fn(user: *mut c_void, range: *const offload_pool_chunk) -> c_int>,
    /// Optional. Reads one of your completion counters, without blocking. With it, the pool
    /// reclaims deferred frees by itself before it grows.
    pub completed:
        Option<unsafe extern "C" fn(user: *mut c_void, counter: u64, value: *mut u64) -> c_int>,
    /// Optional. Blocks until a counter has reached `value`. With it, the pool waits for deferred
    /// frees before it reports that it is out of memory, and before it sleeps.
    pub wait: Option<unsafe extern "C" fn(user: *mut c_void, counter: u64, value: u64) -> c_int>,
    /// Optional. Copies `size` bytes at `address` to `copy`, for `OFFLOAD_POOL_SAVE`, which
    /// fails with `OFFLOAD_POOL_CALLBACK_FAILED` without it.
    pub save: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            address: u64,
            size: u64,
            copy: *mut c_void,
        ) -> c_int,
    >,
    /// Needed with `save`. Copies the bytes back, and returns once they have arrived.
    pub restore: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            address: u64,
            size: u64,
            copy: *const c_void,
        ) -> c_int,
    >,
    /// Zero.
    pub reserved: [u64; 5],
}

/// A table whose owner has promised that its callbacks work as documented, from any thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callbacks(offload_pool_backing);

// SAFETY: the table's owner guarantees that any thread may run its callbacks with `user`.
unsafe impl Send for Callbacks {}
// SAFETY: the table's owner guarantees that its callbacks may run beside one another.
unsafe impl Sync for Callbacks {}

type CallbackResult<T> = std::result::Result<T, BackingError>;

/// Calls the callback `$name`, and turns its code into a result.
macro_rules! call {
    ($callbacks:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: the table's owner guarantees that the callback accepts `user` and does not unwind.
        // The other pointers are to values that outlive the call.
        to_result(stringify!($name), $callbacks.0.$name.map(|call| unsafe { call($callbacks.0.user, $($argument),*) }))
    };
}

fn to_result(name: &str, code: Option<c_int>) -> CallbackResult<()> {
    const OUT_OF_MEMORY: c_int = offload_pool_status::OFFLOAD_POOL_OUT_OF_MEMORY as c_int;
    match code {
        Some(0) => Ok(()),
        Some(OUT_OF_MEMORY) => Err(BackingError::OutOfMemory),
        Some(code) => {
            Err(BackingError::Failed(format!("the `{name}` callback returned {code}").into()))
        }
        None => Err(BackingError::Failed(format!("there is no `{name}` callback").into())),
    }
}

impl Callbacks {
    /// # Safety
    /// The callbacks behave as `offload_pool_backing` describes, and `user` stays valid, for as long
    /// as this or a pool made of it lives.
    pub(crate) unsafe fn new(table: &offload_pool_backing) -> Result<Self> {
        all_zero(&table.reserved, "backing").map(|()| Self(*table))
    }

    pub(crate) fn into_pool(self, options: PoolOptions) -> Result<Pool> {
        let offload_pool_backing { allocate, free, reserve, map, unmap, release, .. } = self.0;
        let of_chunks = [allocate.is_some(), free.is_some()];
        if self.0.save.is_some() != self.0.restore.is_some() {
            return Err(invalid("set both `save` and `restore`, or neither"));
        }
        let pool = match (
            of_chunks,
            [reserve.is_some(), map.is_some(), unmap.is_some(), release.is_some()],
        ) {
            ([true, true], [false, false, false, false]) => Pool::with_chunks(self, options),
            ([false, false], [true, true, true, true]) => Pool::with_virtual_memory(self, options),
            _ => {
                return Err(invalid(
                    "set `allocate` and `free`, or else `reserve`, `map`, `unmap` and `release`",
                ));
            }
        };
        Ok(pool.with_counters(self))
    }
}

impl Counters for Callbacks {
    fn completed(&self, counter: u64) -> CallbackResult<Option<u64>> {
        let mut value = 0;
        let read = |_| call!(self.completed(counter, &raw mut value)).map(|()| value);
        self.0.completed.map(read).transpose()
    }

    fn wait(&self, SyncPoint { counter, value }: SyncPoint) -> CallbackResult<bool> {
        self.0.wait.map_or(Ok(false), |_| call!(self.wait(counter, value)).map(|()| true))
    }
}

impl From<Chunk> for offload_pool_chunk {
    fn from(Chunk { address: Address(address), size, handle, mapping }: Chunk) -> Self {
        Self { address, size, handle, mapping }
    }
}

impl From<offload_pool_chunk> for Chunk {
    fn from(offload_pool_chunk { address, size, handle, mapping }: offload_pool_chunk) -> Self {
        Self { address: Address(address), size, handle, mapping }
    }
}

impl ChunkBacking for Callbacks {
    fn allocate(&self, size: u64, align: u64) -> CallbackResult<Chunk> {
        let mut chunk = offload_pool_chunk { size, ..Default::default() };
        call!(self.allocate(&raw mut chunk, align)).map(|()| chunk.into())
    }

    fn free(&self, chunk: Chunk) -> CallbackResult<()> {
        call!(self.free(&chunk.into()))
    }
}

impl VirtualBacking for Callbacks {
    fn reserve(&self, size: u64) -> CallbackResult<Chunk> {
        let mut range = offload_pool_chunk { size, ..Default::default() };
        call!(self.reserve(&raw mut range)).map(|()| range.into())
    }

    fn map(&self, address: Address, size: u64) -> CallbackResult<u64> {
        let mut extent = offload_pool_chunk::from(Chunk::new(address, size));
        call!(self.map(&raw mut extent)).map(|()| extent.handle)
    }

    fn unmap(&self, address: Address, size: u64, handle: u64) -> CallbackResult<()> {
        call!(self.unmap(&Chunk { handle, ..Chunk::new(address, size) }.into()))
    }

    fn release(&self, range: Chunk) -> CallbackResult<()> {
        call!(self.release(&range.into()))
    }

    fn save(&self, Address(address): Address, copy: &mut [u8]) -> CallbackResult<()> {
        call!(self.save(address, copy.len() as u64, copy.as_mut_ptr().cast()))
    }

    fn restore(&self, Address(address): Address, copy: &[u8]) -> CallbackResult<()> {
        call!(self.restore(address, copy.len() as u64, copy.as_ptr().cast()))
    }
}
