//! Sleep and wake.

use crate::pool::offload_pool;
use crate::status::{boundary, invalid, offload_pool_status, required};
use offload_mem::Contents;

/// What becomes of the bytes in live blocks while a pool sleeps.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum offload_pool_contents {
    /// They are unspecified after the pool wakes.
    OFFLOAD_POOL_DISCARD = 0,
    /// They are copied to the host's memory, and back when the pool wakes.
    OFFLOAD_POOL_SAVE = 1,
}

/// Gives back all memory of a pool on virtual memory. `contents` is an `offload_pool_contents`.
///
/// Live blocks keep their addresses, but your work on them must be over, and nothing may touch them
/// until `offload_pool_wake`. Meanwhile lookups and frees work, and allocations fail with
/// `OFFLOAD_POOL_ASLEEP`. Deferred frees are waited for first. If `unmap` fails, that is reported
/// and the pool sleeps all the same; after any other failure it is awake and untouched.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_sleep(
    pool: Option<&offload_pool>,
    contents: u32,
) -> offload_pool_status {
    boundary(|| {
        let contents = match contents {
            0 => Contents::Discard,
            1 => Contents::Save,
            other => return Err(invalid(format!("{other} is not an `offload_pool_contents`"))),
        };
        Ok(required(pool, "pool")?.pool().sleep(contents).map(drop)?)
    })
}

/// Maps memory behind the live blocks again, and restores their contents if those were saved. After
/// a failure the pool is still asleep and has lost nothing, so it can be woken later.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_wake(pool: Option<&offload_pool>) -> offload_pool_status {
    boundary(|| Ok(required(pool, "pool")?.pool().wake()?))
}
