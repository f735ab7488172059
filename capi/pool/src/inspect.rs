//! Lookups, statistics, labels and snapshots.

use crate::backing::offload_pool_chunk;
use crate::pool::{KINDS, offload_pool, output};
use crate::status::{boundary, offload_pool_status, required};
use offload_mem::{Address, Block, BlockState, Chunk, FreeError};
use std::ffi::{CStr, CString, c_char, c_void};

/// A block.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct offload_pool_block {
    /// The address that allocation returned.
    pub base: u64,
    /// The size that was asked for.
    pub size: u64,
    /// The pool's `owner`.
    pub owner: u64,
    /// The pool's `kind`.
    pub kind: u32,
    /// In a snapshot, 1 for a deferred free. Otherwise 0.
    pub pending: u32,
    /// The chunk or range around it. All zeros for a deferred free.
    pub chunk: offload_pool_chunk,
    /// Zero.
    pub reserved: [u64; 4],
}

/// A pool's counts. They are exact while no other thread is using the pool.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct offload_pool_stats {
    /// Requested bytes of the blocks that are allocated.
    pub live_bytes: u64,
    /// How many blocks are allocated.
    pub live_blocks: u64,
    /// Requested bytes of deferred frees.
    pub pending_bytes: u64,
    /// Reserved bytes that are neither live nor pending.
    pub cached_bytes: u64,
    /// Bytes held from the backing.
    pub reserved_bytes: u64,
    /// The most that `live_bytes` has been.
    pub peak_live_bytes: u64,
    /// The most that `reserved_bytes` has been.
    pub peak_reserved_bytes: u64,
    /// The largest free run of reserved bytes.
    pub largest_free_block: u64,
    /// Chunks and extents obtained or given back.
    pub backing_calls: u64,
    /// Zero.
    pub reserved: [u64; 7],
}

impl offload_pool_block {
    #[inline]
    fn new(block: Block, chunk: Option<Chunk>, state: BlockState) -> Self {
        Self {
            base: block.base.0,
            size: block.size,
            owner: block.owner,
            kind: KINDS.iter().position(|kind| *kind == block.kind).unwrap_or(0) as u32,
            pending: u32::from(state == BlockState::Pending),
            chunk: chunk.map(Into::into).unwrap_or_default(),
            reserved: [0; 4],
        }
    }
}

/// Finds the live block whose requested bytes include `address`. It takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_lookup(
    pool: Option<&offload_pool>,
    address: u64,
    block: *mut offload_pool_block,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires `block` to be null or writable.
        let (block, address) = (required(unsafe { output(block) }, "block")?, Address(address));
        let located = required(pool, "pool")?.pool().locate(address);
        let (found, chunk) = located.ok_or(FreeError::NotAllocated(address))?;
        block.write(offload_pool_block::new(found, Some(chunk), BlockState::Live));
        Ok(())
    })
}

/// Reads the pool's counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_get_stats(
    pool: Option<&offload_pool>,
    stats: *mut offload_pool_stats,
) -> offload_pool_status {
    boundary(|| {
        let now = required(pool, "pool")?.pool().stats();
        // SAFETY: the header requires `stats` to be null or writable.
        required(unsafe { output(stats) }, "stats")?.write(offload_pool_stats {
            live_bytes: now.live_bytes,
            live_blocks: now.live_blocks,
            pending_bytes: now.pending_bytes,
            cached_bytes: now.cached_bytes,
            reserved_bytes: now.reserved_bytes,
            peak_live_bytes: now.peak_live_bytes,
            peak_reserved_bytes: now.peak_reserved_bytes,
            largest_free_block: now.largest_free_block,
            backing_calls: now.backing_calls,
            reserved: [0; 7],
        });
        Ok(())
    })
}

/// Names the block that starts at `address` in snapshots and leak reports, with a copy of `label`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_set_label(
    pool: Option<&offload_pool>,
    address: u64,
    label: *const c_char,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires `label` to be null or a C string.
        let label =
            required((!label.is_null()).then(|| unsafe { CStr::from_ptr(label) }), "label")?;
        Ok(required(pool, "pool")?.pool().set_label(Address(address), label.to_string_lossy())?)
    })
}

/// Calls `visit` for every live or deferred block, by address. `label` is null if it has none.
/// `visit` may use the pool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_snapshot(
    pool: Option<&offload_pool>,
    visit: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            block: *const offload_pool_block,
            label: *const c_char,
        ),
    >,
    user: *mut c_void,
) -> offload_pool_status {
    boundary(|| {
        let (pool, visit) = (required(pool, "pool")?.pool(), required(visit, "visit")?);
        for entry in pool.snapshot() {
            let chunk = pool.locate(entry.block.base).map(|(_, chunk)| chunk);
            let block = offload_pool_block::new(entry.block, chunk, entry.state);
            let label = entry.label.and_then(|label| CString::new(&*label).ok());
            // SAFETY: the header requires `visit` to be a valid function. Both pointers outlive the call.
            unsafe {
                visit(
                    user,
                    &raw const block,
                    label.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
                )
            };
        }
        Ok(())
    })
}

/// If any block is still live, calls `report` once with a text that lists the largest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_report_leaks(
    pool: Option<&offload_pool>,
    report: Option<unsafe extern "C" fn(user: *mut c_void, text: *const c_char)>,
    user: *mut c_void,
) -> offload_pool_status {
    boundary(|| {
        let (pool, report) = (required(pool, "pool")?.pool(), required(report, "report")?);
        if let Some(text) = pool.leaks().and_then(|leaks| CString::new(leaks.to_string()).ok()) {
            // SAFETY: the header requires `report` to be a valid function. The text outlives the call.
            unsafe { report(user, text.as_ptr()) };
        }
        Ok(())
    })
}
