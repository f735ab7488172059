//! Pools that need no callbacks.

use crate::pool::{Owner, create, offload_pool, offload_pool_options};
use crate::status::{Result, boundary, invalid, offload_pool_status};
use offload_backings::{AmdgpuBackend, CudaBackend, GpuMemory, GpuPool, host_pool};

/// How a CUDA or HIP pool gets its memory from the driver.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum offload_pool_gpu_memory {
    /// Virtual memory on CUDA devices that have it, and otherwise chunks.
    OFFLOAD_POOL_GPU_AUTOMATIC = 0,
    /// Virtual memory, which wastes less and can sleep. Only this device can reach it.
    OFFLOAD_POOL_GPU_VIRTUAL = 1,
    /// Plain allocations, which peers and other processes can be given access to.
    OFFLOAD_POOL_GPU_CHUNKS = 2,
}

fn gpu_memory(options: &offload_pool_options) -> Result<GpuMemory> {
    if options.kind != 0 {
        return Err(invalid("a CUDA or HIP pool holds device memory; leave `kind` zero"));
    }
    match options.gpu_memory {
        0 => Ok(GpuMemory::Automatic),
        1 => Ok(GpuMemory::Virtual),
        2 => Ok(GpuMemory::Chunks),
        other => Err(invalid(format!("{other} is not an `offload_pool_gpu_memory`"))),
    }
}

/// Creates a pool whose addresses are pointers of this process, with huge pages where the system
/// allows. `options` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_create_host(
    options: Option<&offload_pool_options>,
    pool: *mut *mut offload_pool,
) -> offload_pool_status {
    // SAFETY: the header requires `pool` to be null or writable.
    boundary(|| unsafe {
        create(options, pool, |_, settings| Ok(Owner::Plain(host_pool(settings))))
    })
}

/// Creates a pool in the primary context of the CUDA device with this ordinal, and loads the driver.
/// `options` is optional. A stream's handle is its counter, and the library keeps the events. Let a
/// stream's work finish before you destroy the stream, since a new one may get its handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_create_cuda(
    device: u32,
    options: Option<&offload_pool_options>,
    pool: *mut *mut offload_pool,
) -> offload_pool_status {
    let open = |options: &_, settings| {
        let memory = gpu_memory(options)?;
        Ok(Owner::Gpu(GpuPool::cuda(&CudaBackend::new(), device as usize, memory, settings)?))
    };
    // SAFETY: the header requires `pool` to be null or writable.
    boundary(|| unsafe { create(options, pool, open) })
}

/// Like `offload_pool_create_cuda`, on a HIP device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn offload_pool_create_hip(
    device: u32,
    options: Option<&offload_pool_options>,
    pool: *mut *mut offload_pool,
) -> offload_pool_status {
    let open = |options: &_, settings| {
        let memory = gpu_memory(options)?;
        Ok(Owner::Gpu(GpuPool::hip(&AmdgpuBackend::new(), device as usize, memory, settings)?))
    };
    // SAFETY: the header requires `pool` to be null or writable.
    boundary(|| unsafe { create(options, pool, open) })
}
