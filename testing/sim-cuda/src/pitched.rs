//! Copies in two and three dimensions, with the structures that describe them.

use crate::device::LARGEST_PITCH;
use offload_sim::cuda_like::Call;
use offload_sim::cuda_like::transfer::{self, CopyEnd, Direction};
use offload_sim::{Address, Handle, In, MemoryKind, Reason, Rect, Result, model, require};

/// What `cuMemAllocPitch` rounds a pitch up to.
const ALLOCATED_PITCH: u64 = 512;

/// The fields that say where one end of a copy is.
#[repr(C)]
#[derive(Clone, Copy)]
struct Location {
    memory_type: u32,
    host: Address,
    device: Address,
    _array: Handle,
}

/// The `src` or the `dst` fields of `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct End3D {
    origin: [u64; 3],
    level_of_detail: u64,
    location: Location,
    reserved: u64,
    pitch: u64,
    height: u64,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Copy3D {
    from: End3D,
    to: End3D,
    shape: [u64; 3],
}

/// The `src` or the `dst` fields of `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct End2D {
    origin: [u64; 2],
    location: Location,
    pitch: u64,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Copy2D {
    from: End2D,
    to: End2D,
    shape: [u64; 2],
}

impl End3D {
    fn read(self, [width, height, depth]: [u64; 3]) -> Result<(Rect, CopyEnd)> {
        let Self { origin: [x, y, z], location, pitch, .. } = self;
        let (start, stated) = match location.memory_type {
            1 => (location.host, CopyEnd::Host),
            2 => (location.device, CopyEnd::Device),
            4 => (location.device, CopyEnd::Any),
            _ => {
                return Err(
                    Reason::InvalidValue.violation("the memory type is unknown or an array")
                );
            }
        };
        require(self.level_of_detail == 0 && self.reserved == 0, "a reserved field is not zero")?;
        require(pitch <= LARGEST_PITCH, "the pitch is above CU_DEVICE_ATTRIBUTE_MAX_PITCH")?;
        // A pitch or a height may be left at zero only where no address depends on it.
        let has_slices = depth > 1 || z > 0;
        if pitch != 0 || has_slices || height > 1 || y > 0 {
            require(pitch >= width.saturating_add(x), "the pitch is below the width plus x")?;
        }
        if self.height != 0 || has_slices {
            require(self.height >= height.saturating_add(y), "a slice is lower than the rows")?;
        }
        let slice_pitch = pitch.saturating_mul(self.height);
        Ok((Rect { start, width, height, depth, pitch, slice_pitch }.moved_by(self.origin), stated))
    }
}

impl From<End2D> for End3D {
    fn from(End2D { origin: [x, y], location, pitch }: End2D) -> Self {
        Self { origin: [x, y, 0], level_of_detail: 0, location, reserved: 0, pitch, height: 0 }
    }
}

impl Copy3D {
    /// The target and the source, and where the caller says that they are.
    pub(crate) fn read(self) -> Result<([Rect; 2], Direction)> {
        let ((to, target), (from, source)) =
            (self.to.read(self.shape)?, self.from.read(self.shape)?);
        Ok(([to, from], [source, target]))
    }
}

pub(crate) fn copy_3d(call: &Call, copy: In<Copy3D>, stream: Handle) -> Result {
    let (ends, direction) = copy.get()?.read()?;
    transfer::copy_rect(call, ends, Some(stream), direction)
}

pub(crate) fn copy_2d(call: &Call, copy: In<Copy2D>, stream: Handle) -> Result {
    let Copy2D { from, to, shape: [width, height] } = copy.get()?;
    let (ends, direction) =
        Copy3D { from: from.into(), to: to.into(), shape: [width, height, 1] }.read()?;
    let state = model().lock();
    let device = call.device(&state)?;
    let is_on_device = |end: &Rect| {
        let found = state.describe(device, end.start);
        found.is_some_and(|(kind, ..)| !matches!(kind, MemoryKind::Host | MemoryKind::Registration))
    };
    // The header says that this "may fail". It says no such thing of the 3D call.
    if ends.iter().all(is_on_device) && ends.iter().any(|it| it.pitch % ALLOCATED_PITCH != 0) {
        return Err(Reason::InvalidValue.expected("the pitch is not one from cuMemAllocPitch"));
    }
    drop(state);
    transfer::copy_rect(call, ends, Some(stream), direction)
}
