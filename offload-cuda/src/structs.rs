//! CUDA's structs for pitched copies and graph nodes. cudarc's differ between its versions of CUDA.

use crate::numbers::{DEVICE_MEMORY, HOST_MEMORY, UNIFIED_MEMORY};
use offload_hal::{Endpoint, Extent, Geometry, Pitch, PitchedCopy};
use offload_stream::driver::{CopyEnd, FillParameters, Handle, LaunchParameters};
use std::ffi::{c_uint, c_void};

offload_stream::c_structs! {
    CUDA_MEMCPY3D {
        srcXInBytes: usize, srcY: usize, srcZ: usize, srcLOD: usize,
        srcMemoryType: c_uint, srcHost: *mut u8, srcDevice: u64, srcArray: Handle,
        reserved0: usize, srcPitch: usize, srcHeight: usize,
        dstXInBytes: usize, dstY: usize, dstZ: usize, dstLOD: usize,
        dstMemoryType: c_uint, dstHost: *mut u8, dstDevice: u64, dstArray: Handle,
        reserved1: usize, dstPitch: usize, dstHeight: usize,
        WidthInBytes: usize, Height: usize, Depth: usize,
    }
    CUDA_MEMSET_NODE_PARAMS {
        dst: u64, pitch: usize, value: c_uint, elementSize: c_uint, width: usize, height: usize,
    }
    CUDA_KERNEL_NODE_PARAMS_v2 {
        func: Handle,
        gridDimX: c_uint, gridDimY: c_uint, gridDimZ: c_uint,
        blockDimX: c_uint, blockDimY: c_uint, blockDimZ: c_uint,
        sharedMemBytes: c_uint, kernelParams: *mut *mut c_void, extra: *mut *mut c_void,
        kern: Handle, ctx: Handle,
    }
}

/// The memory type, the host address and the device address of one end of a copy.
fn location(end: Endpoint) -> (c_uint, *mut u8, u64) {
    match CopyEnd::of(end) {
        CopyEnd::Host(start) => (HOST_MEMORY, start, 0),
        CopyEnd::Device(address) => (DEVICE_MEMORY, std::ptr::null_mut(), address),
        CopyEnd::Managed(address) => (UNIFIED_MEMORY, std::ptr::null_mut(), address),
    }
}

/// The pitch of a row, and the rows from one plane to the next.
fn spacing(pitch: Pitch, extent: Extent) -> (usize, usize) {
    match (extent.height, extent.depth) {
        // With no pitch, a single row may be longer than the largest one.
        (1, 1) => (0, 0),
        (height, 1) => (pitch.row as usize, height as usize),
        _ => (pitch.row as usize, (pitch.plane / pitch.row) as usize),
    }
}

impl CUDA_MEMCPY3D {
    pub(crate) fn new(copy: &PitchedCopy) -> Self {
        let Extent { width, height, depth } = copy.extent;
        let mut new = Self {
            WidthInBytes: width as usize,
            Height: height as usize,
            Depth: depth as usize,
            ..Self::default()
        };
        (new.srcMemoryType, new.srcHost, new.srcDevice) = location(copy.from);
        (new.dstMemoryType, new.dstHost, new.dstDevice) = location(copy.to);
        (new.srcPitch, new.srcHeight) = spacing(copy.from_pitch, copy.extent);
        (new.dstPitch, new.dstHeight) = spacing(copy.to_pitch, copy.extent);
        new
    }
}

impl CUDA_MEMSET_NODE_PARAMS {
    pub(crate) fn new(fill: FillParameters) -> Self {
        let FillParameters { to, pitch, value, element_bytes, width, height } = fill;
        Self { dst: to, pitch, value, elementSize: element_bytes, width, height }
    }
}

impl CUDA_KERNEL_NODE_PARAMS_v2 {
    pub(crate) fn new(launch: LaunchParameters<'_>) -> Self {
        let Geometry { grid, block, block_memory, .. } = *launch.geometry;
        let mut new = Self {
            func: launch.function,
            sharedMemBytes: block_memory,
            kernelParams: launch.pointers,
            extra: launch.extras,
            ..Self::default()
        };
        [new.gridDimX, new.gridDimY, new.gridDimZ] = grid;
        [new.blockDimX, new.blockDimY, new.blockDimZ] = block;
        new
    }
}
