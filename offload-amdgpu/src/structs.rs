//! HIP's structs for pitched copies and graph nodes. They are the same in HIP 5, 6 and 7.

use crate::numbers::{COPY_BY_ADDRESS, COPY_ON_DEVICE, COPY_TO_DEVICE, COPY_TO_HOST};
use offload_hal::{Endpoint, Extent, Pitch, PitchedCopy};
use offload_stream::driver::{CopyEnd, FillParameters, Handle, LaunchParameters};
use std::ffi::{c_uint, c_void};

offload_stream::c_structs! {
    hipPitchedPtr { ptr: u64, pitch: usize, xsize: usize, ysize: usize }
    hipExtent { width: usize, height: usize, depth: usize }
    hipMemcpy3DParms {
        srcArray: Handle, srcPos: [usize; 3], srcPtr: hipPitchedPtr,
        dstArray: Handle, dstPos: [usize; 3], dstPtr: hipPitchedPtr,
        extent: hipExtent, kind: c_uint,
    }
    hipMemsetParams {
        dst: u64, elementSize: c_uint, height: usize, pitch: usize, value: c_uint, width: usize,
    }
    hipKernelNodeParams {
        blockDim: [u32; 3], extra: *mut *mut c_void, func: Handle,
        gridDim: [u32; 3], kernelParams: *mut *mut c_void, sharedMemBytes: c_uint,
    }
}

/// The `hipMemcpyKind` of a copy.
pub(crate) fn copy_kind(copy: &PitchedCopy) -> c_uint {
    match (CopyEnd::of(copy.to), CopyEnd::of(copy.from)) {
        (CopyEnd::Device(_), CopyEnd::Host(_)) => COPY_TO_DEVICE,
        (CopyEnd::Host(_), CopyEnd::Device(_)) => COPY_TO_HOST,
        (CopyEnd::Device(_), CopyEnd::Device(_)) => COPY_ON_DEVICE,
        _ => COPY_BY_ADDRESS,
    }
}

impl hipPitchedPtr {
    fn new(start: Endpoint, pitch: Pitch, extent: Extent) -> Self {
        let rows_per_plane =
            if extent.depth == 1 { extent.height } else { pitch.plane / pitch.row };
        Self {
            ptr: CopyEnd::of(start).address(),
            pitch: pitch.row as usize,
            // With a width here, HIP counts only the whole planes that fit in the allocation.
            xsize: 0,
            ysize: rows_per_plane as usize,
        }
    }
}

impl hipMemcpy3DParms {
    pub(crate) fn new(copy: &PitchedCopy) -> Self {
        let Extent { width, height, depth } = copy.extent;
        let [width, height, depth] = [width, height, depth].map(|size| size as usize);
        Self {
            srcPtr: hipPitchedPtr::new(copy.from, copy.from_pitch, copy.extent),
            dstPtr: hipPitchedPtr::new(copy.to, copy.to_pitch, copy.extent),
            extent: hipExtent { width, height, depth },
            kind: copy_kind(copy),
            ..Self::default()
        }
    }
}

impl hipMemsetParams {
    pub(crate) fn new(fill: FillParameters) -> Self {
        let FillParameters { to, pitch, value, element_bytes, width, height } = fill;
        Self { dst: to, elementSize: element_bytes, height, pitch, value, width }
    }
}

impl hipKernelNodeParams {
    pub(crate) fn new(launch: LaunchParameters<'_>) -> Self {
        Self {
            blockDim: launch.geometry.block,
            extra: launch.extras,
            func: launch.function,
            gridDim: launch.geometry.grid,
            kernelParams: launch.pointers,
            sharedMemBytes: launch.geometry.block_memory,
        }
    }
}
