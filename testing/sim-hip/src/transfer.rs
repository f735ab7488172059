//! HIP's own copies and fills. The rules for pitched ones come from its source
//! (`hipamd/src/hip_memory.cpp` in ROCm's `clr`), as its header gives few.

use crate::device::LARGEST_PITCH;
use offload_sim::cuda_like::Call;
use offload_sim::cuda_like::transfer::{
    self, ACROSS, CopyEnd, DOWNLOAD, Direction, INFERRED, UPLOAD,
};
use offload_sim::{Address, Handle, In, Reason, Rect, Result, model, require};

const INVALID_PITCH: Reason = Reason::Other(12);

/// `hipPitchedPtr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct PitchedPointer {
    start: Address,
    pitch: u64,
    /// `xsize`: the width of the whole array, on which no address depends.
    row_bytes: u64,
    /// `ysize`: the rows in a slice of the whole array.
    slice_rows: u64,
}

/// `hipExtent`, in bytes, rows and slices.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Extent([u64; 3]);

/// The `src` or the `dst` fields of `hipMemcpy3DParms`.
#[repr(C)]
#[derive(Clone, Copy)]
struct End {
    array: Handle,
    origin: [u64; 3],
    pointer: PitchedPointer,
}

/// `hipMemcpy3DParms`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Copy3D {
    from: End,
    to: End,
    extent: Extent,
    kind: u32,
}

/// Reads a `hipMemcpyKind`.
pub(crate) fn direction(kind: u32) -> Result<Direction> {
    let direction =
        [[CopyEnd::Host; 2], UPLOAD, DOWNLOAD, ACROSS, INFERRED].get(kind as usize).copied();
    direction.ok_or(Reason::InvalidValue.violation("the kind of copy is unknown"))
}

/// The size of the allocation around an address, if the runtime knows it.
pub(crate) fn allocation_bytes(call: &Call, address: Address) -> Result<Option<u64>> {
    let state = model().lock();
    Ok(state.describe(call.device(&state)?, address).map(|(.., bytes)| bytes))
}

fn check_pitch(pitch: u64, width: u64) -> Result {
    if pitch < width {
        Err(INVALID_PITCH.violation("the pitch is below the width"))
    } else {
        Ok(())
    }
}

impl PitchedPointer {
    fn rect(self, [x, y, z]: [u64; 3], Extent([width, height, depth]): Extent) -> Result<Rect> {
        let Self { start, pitch, row_bytes, slice_rows } = self;
        check_pitch(pitch, row_bytes)?;
        require(pitch >= width.saturating_add(x), "the pitch is below the width plus x")?;
        if slice_rows != 0 || depth > 1 || z > 0 {
            require(slice_rows >= height.saturating_add(y), "a slice is lower than the rows")?;
        }
        let slice_pitch = pitch.saturating_mul(slice_rows);
        Ok(Rect { start, width, height, depth, pitch, slice_pitch }.moved_by([x, y, z]))
    }
}

impl End {
    fn read(self, call: &Call, extent: Extent) -> Result<Rect> {
        let Self { array, origin: [_, y, z], pointer } = self;
        require(array == 0 && !pointer.start.is_null(), "an end is null or an array")?;
        require(
            pointer.pitch < LARGEST_PITCH,
            "the pitch is not below hipDeviceAttributeMaxPitch",
        )?;
        let rect = pointer.rect(self.origin, extent)?;
        // HIP counts only the whole slices that fit in the allocation, unless `xsize` is zero.
        let slice = pointer.row_bytes.saturating_mul(pointer.slice_rows);
        if let Some(slices) =
            allocation_bytes(call, pointer.start)?.and_then(|it| it.checked_div(slice))
        {
            let room = pointer.row_bytes * (pointer.slice_rows - y) * slices.saturating_sub(z);
            require(room >= rect.bytes(), "whole slices of xsize × ysize do not hold the copy")?;
        }
        Ok(rect)
    }
}

impl Copy3D {
    /// The target and the source, and where the caller says that they are.
    pub(crate) fn read(self, call: &Call) -> Result<([Rect; 2], Direction)> {
        let ends = [self.to.read(call, self.extent)?, self.from.read(call, self.extent)?];
        Ok((ends, direction(self.kind)?))
    }
}

pub(crate) fn copy_2d(call: &Call, ends: [Rect; 2], kind: u32, stream: Handle) -> Result {
    for end in ends.iter().filter(|end| !end.is_empty()) {
        check_pitch(end.pitch, end.width)?;
        require(end.pitch <= LARGEST_PITCH, "the pitch is above hipDeviceAttributeMaxPitch")?;
    }
    transfer::copy_rect(call, ends, Some(stream), direction(kind)?)
}

pub(crate) fn copy_3d(call: &Call, copy: In<Copy3D>, stream: Handle) -> Result {
    let (ends, direction) = copy.get()?.read(call)?;
    transfer::copy_rect(call, ends, Some(stream), direction)
}

pub(crate) fn fill_3d(
    call: &Call,
    to: PitchedPointer,
    value: u8,
    extent: Extent,
    stream: Handle,
) -> Result {
    let to = to.rect([0; 3], extent)?;
    // Where the rows have no gaps HIP makes one linear fill, even if the slices have gaps.
    let is_misread = to.pitch == to.width && to.extent() > to.bytes();
    require(!is_misread, "HIP ignores ysize where the pitch equals the width")?;
    transfer::fill_rect(call, to, &[value], stream)
}
