//! Frees that wait for streams, and allocations in a stream's order.

use crate::pool::{Owner, offload_pool, output};
use crate::status::{Result, boundary, offload_pool_status, required};
use offload_backings::Stream;
use offload_mem::{Address, SyncPoint};

/// A stream and a position in it: a value of one of your counters.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct offload_pool_sync_point {
    /// Any number that names the counter. In a CUDA or HIP pool, a stream's handle.
    pub counter: u64,
    /// The value that the counter has when the work is over. A CUDA or HIP pool ignores it.
    pub value: u64,
}

impl offload_pool {
    /// # Safety
    /// In a CUDA or HIP pool, the counters are streams of its device that are not capturing a graph.
    unsafe fn free_after(&self, address: Address, waits: &[SyncPoint]) -> Result<()> {
        match &self.0 {
            Owner::Plain(pool) => Ok(pool.free_after(address, waits)?),
            Owner::Gpu(pool) => {
                let streams = Vec::from_iter(waits.iter().map(|point| Stream(point.counter)));
                // SAFETY: the caller guarantees that the counters are streams of this pool's device.
                Ok(unsafe { pool.free_on(address, &streams) }?)
            }
        }
    }
}

/// Frees a block, with the checks of `offload_pool_free`, but keeps its memory from other streams
/// until your counter has reached `value`. `counter` is any number that names one. It runs no callback.
///
/// In a CUDA or HIP pool, `counter` is a stream's handle and `value` is ignored: the free waits for
/// that stream's work so far. The stream must not be capturing a graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_free_after(
    pool: Option<&offload_pool>,
    address: u64,
    counter: u64,
    value: u64,
) -> offload_pool_status {
    let waits = [SyncPoint::new(counter, value)];
    // SAFETY: the header requires a GPU pool's counters to be streams that are not capturing.
    boundary(|| unsafe { required(pool, "pool")?.free_after(Address(address), &waits) })
}

/// Like `offload_pool_free_after`, for a block that `count` streams use. One of them can have its
/// memory again once the others have passed their points. With no points, it is `offload_pool_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_free_after_all(
    pool: Option<&offload_pool>,
    address: u64,
    points: *const offload_pool_sync_point,
    count: u32,
) -> offload_pool_status {
    boundary(|| {
        required((count == 0 || !points.is_null()).then_some(()), "points")?;
        // SAFETY: the header requires `count` readable points.
        let points = (0..count as usize).map(|index| unsafe { points.add(index).read() });
        let waits = Vec::from_iter(points.map(|point| SyncPoint::new(point.counter, point.value)));
        // SAFETY: the header requires a GPU pool's counters to be streams that are not capturing.
        unsafe { required(pool, "pool")?.free_after(Address(address), &waits) }
    })
}

/// Like `offload_pool_allocate`, for work on the stream of `counter`. It may take memory whose free
/// waits for that counter alone, so order any other use after the stream's work so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_allocate_on(
    pool: Option<&offload_pool>,
    size: u64,
    align: u64,
    counter: u64,
    address: *mut u64,
) -> offload_pool_status {
    boundary(|| {
        // SAFETY: the header requires `address` to be null or writable.
        let address = required(unsafe { output(address) }, "address")?;
        let block = match &required(pool, "pool")?.0 {
            Owner::Plain(pool) => pool.allocate_on(size, align, counter),
            Owner::Gpu(pool) => pool.allocate_on(size, align, Stream(counter)),
        };
        address.write(block?.0);
        Ok(())
    })
}

/// Says that `counter` has reached `completed`, which ends the frees that waited for that. A CUDA
/// or HIP pool ignores both, and polls its streams.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_reclaim(
    pool: Option<&offload_pool>,
    counter: u64,
    completed: u64,
) -> offload_pool_status {
    boundary(|| {
        match &required(pool, "pool")?.0 {
            Owner::Plain(pool) => pool.reclaim(counter, completed),
            Owner::Gpu(pool) => pool.poll()?,
        }
        Ok(())
    })
}
