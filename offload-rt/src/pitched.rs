//! Copies and fills of boxes in arrays of two and three dimensions.

use crate::raw::{self, check_apart};
use crate::transfer::host_ptr;
use crate::{BufferUse, Error, ErrorKind, Pod, Queue, Result, Slice, SliceMut};
use offload_hal::{Endpoint, Extent, PitchedCopy, PitchedFill};
use offload_queue::{Access, ByteRange};

/// How an array lies in a buffer, and where in it a box starts. It counts in elements, and x varies
/// fastest.
///
/// ```
/// use offload_rt::{Device, Pitch};
///
/// let queue = Device::open("host")?.queue()?;
/// let matrix = queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let mut corner = queue.zeros::<i32>(4)?;
/// queue.copy_pitched(&mut corner, Pitch::PACKED, &matrix, Pitch::rows(3).at([1, 1]), [2, 2])?;
/// assert_eq!(queue.download(&corner)?.wait()?, [5, 6, 8, 9]);
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Pitch {
    /// `None` if it is the box's own.
    row: Option<usize>,
    plane: Option<usize>,
    origin: [usize; 3],
}

/// Where a box lies in some elements, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    /// From its first byte to its last.
    pub(crate) bytes: ByteRange,
    pub(crate) pitch: raw::Pitch,
}

/// Gives one, two or three coordinates all three.
fn padded<const N: usize>(given: [usize; N], rest: usize) -> [usize; 3] {
    const { assert!(N >= 1 && N <= 3, "a box has one, two or three dimensions") };
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest))
}

/// The size of a box of elements of `T`. It saturates, and no buffer holds such a box.
pub(crate) fn extent_of<T, const N: usize>(extent: [usize; N]) -> Extent {
    let [width, height, depth] = padded(extent, 1).map(|count| count as u64);
    Extent { width: width.saturating_mul(size_of::<T>() as u64), height, depth }
}

impl Pitch {
    /// The array is the box itself, with no gaps.
    pub const PACKED: Self = Self { row: None, plane: None, origin: [0; 3] };

    /// Rows start `row` elements apart. If the box has several planes, each follows the box's last
    /// row in the plane before.
    pub const fn rows(row: usize) -> Self {
        Self { row: Some(row), ..Self::PACKED }
    }

    /// Rows start `row` elements apart, and planes `plane` elements apart.
    pub const fn planes(row: usize, plane: usize) -> Self {
        Self { plane: Some(plane), ..Self::rows(row) }
    }

    /// The box starts at `[x, y]` or `[x, y, z]` of the array, in place of its first element.
    pub fn at<const N: usize>(self, origin: [usize; N]) -> Self {
        Self { origin: padded(origin, 0), ..self }
    }

    /// Checks that the box lies within the array's rows and planes, and within `len` elements.
    /// `what` is its part in the call.
    pub(crate) fn locate<T, const N: usize>(
        self,
        (call, what): (&'static str, &str),
        len: usize,
        extent: [usize; N],
    ) -> Result<Located> {
        if extent_of::<T, N>(extent).is_empty() {
            return Ok(Located {
                bytes: ByteRange::new(0, 0),
                pitch: raw::Pitch { row: 0, plane: 0 },
            });
        }
        // Wider than an index, so that the message has the true numbers.
        let [width, height, depth] = padded(extent, 1).map(|count| count as u128);
        let [x, y, z] = self.origin.map(|at| at as u128);
        let row = self.row.map_or(width, |row| row as u128);
        let plane = self.plane.map_or(row * height, |plane| plane as u128);
        let after =
            |count: u128, pitch: u128, rest| count.saturating_mul(pitch).saturating_add(rest);
        let end_in_plane = after(y + height - 1, row, x + width);
        let end = after(z + depth - 1, plane, end_in_plane);
        let why = if x + width > row {
            format!("ends at element {} of rows that have {row}", x + width)
        } else if end_in_plane > plane && (self.plane.is_some() || z + depth > 1) {
            format!("ends at element {end_in_plane} of planes that have {plane}")
        } else if end > len as u128 {
            format!("ends at element {end} of {len}")
        } else {
            // Only a pitch that is never stepped over can pass `len`.
            let bytes =
                |elements: u128| (elements.min(len as u128) as usize * size_of::<T>()) as u64;
            let range = ByteRange { start: bytes(x + y * row + z * plane), end: bytes(end) };
            return Ok(Located {
                bytes: range,
                pitch: raw::Pitch { row: bytes(row), plane: bytes(plane) },
            });
        };
        let message = format!("in the {what}, a box of {extent:?} at {:?} {why}", &self.origin[..]);
        Err(Error::new(ErrorKind::OutOfRange, call, message))
    }
}

impl Located {
    /// The use that an operation makes of the box in `elements`, and the box as one end of a copy.
    fn within<'a, T: Pod>(
        self,
        elements: Slice<'a, T>,
        access: Access,
    ) -> (BufferUse<'a>, (Endpoint, raw::Pitch)) {
        let used = elements.as_use(access).part(self.bytes);
        (used, (used.place().into(), self.pitch))
    }

    fn on_host<T>(self, elements: std::ptr::NonNull<[T]>) -> (Endpoint, raw::Pitch) {
        (host_ptr(elements).offset(self.bytes.start).into(), self.pitch)
    }
}

/// Boxes in arrays. `extent` is `[width, height]` or `[width, height, depth]`, in elements. A box
/// that leaves its array's rows or planes, or its buffer, is [`OutOfRange`](ErrorKind::OutOfRange).
impl Queue {
    /// Copies a box between buffers of this device, of any kinds.
    pub fn copy_pitched<'a, T: Pod, const N: usize>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        to_pitch: Pitch,
        from: impl Into<Slice<'a, T>>,
        from_pitch: Pitch,
        extent: [usize; N],
    ) -> Result<()> {
        let (SliceMut(to), from) = (to.into(), from.into());
        let target = to_pitch.locate::<T, N>(("copy_pitched", "target"), to.len(), extent)?;
        let source = from_pitch.locate::<T, N>(("copy_pitched", "source"), from.len(), extent)?;
        // SAFETY: the borrows keep the boxes apart.
        unsafe { self.copy_boxes((to, target), (from, source), extent_of::<T, N>(extent)) }
    }

    /// Copies a box to another place in the same buffer, as from one face of an array to the
    /// opposite one. The two must share no element.
    pub fn copy_pitched_within<'a, T: Pod, const N: usize>(
        &self,
        buffer: impl Into<SliceMut<'a, T>>,
        to_pitch: Pitch,
        from_pitch: Pitch,
        extent: [usize; N],
    ) -> Result<()> {
        let SliceMut(all) = buffer.into();
        let target = to_pitch.locate::<T, N>(("copy_pitched", "target"), all.len(), extent)?;
        let source = from_pitch.locate::<T, N>(("copy_pitched", "source"), all.len(), extent)?;
        let [to, from] = [target, source].map(|it| (it.bytes.start, it.pitch));
        check_apart("copy_pitched", to, from, extent_of::<T, N>(extent))?;
        // SAFETY: the line above has shown that the boxes are apart.
        unsafe { self.copy_boxes((all, target), (all, source), extent_of::<T, N>(extent)) }
    }

    /// Like [`write`](Self::write), for a box.
    pub fn write_pitched<'a, T: Pod, const N: usize>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        to_pitch: Pitch,
        from: &[T],
        from_pitch: Pitch,
        extent: [usize; N],
    ) -> Result<()> {
        let SliceMut(to) = to.into();
        let target = to_pitch.locate::<T, N>(("write_pitched", "target"), to.len(), extent)?;
        let source = from_pitch.locate::<T, N>(("write_pitched", "source"), from.len(), extent)?;
        let (used, to) = target.within(to, Access::Write);
        let copy = PitchedCopy::new(to, source.on_host(from.into()), extent_of::<T, N>(extent));
        // SAFETY: the target lies within `used`, and the source within the borrowed slice.
        unsafe { self.write_rows(used, &copy) }
    }

    /// Like [`read`](Self::read), for a box. The other elements of `to` stay as they are.
    pub fn read_pitched<'a, T: Pod, const N: usize>(
        &self,
        to: &mut [T],
        to_pitch: Pitch,
        from: impl Into<Slice<'a, T>>,
        from_pitch: Pitch,
        extent: [usize; N],
    ) -> Result<()> {
        let from = from.into();
        let target = to_pitch.locate::<T, N>(("read_pitched", "target"), to.len(), extent)?;
        let source = from_pitch.locate::<T, N>(("read_pitched", "source"), from.len(), extent)?;
        let (used, from) = source.within(from, Access::Read);
        let copy = PitchedCopy::new(target.on_host(to.into()), from, extent_of::<T, N>(extent));
        // SAFETY: the source lies within `used`, and the target within the exclusively borrowed slice.
        unsafe { self.read_rows(used, &copy) }
    }

    /// Sets every element of a box to `value`.
    pub fn fill_pitched<'a, T: Pod, const N: usize>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        pitch: Pitch,
        extent: [usize; N],
        value: T,
    ) -> Result<()> {
        let SliceMut(to) = to.into();
        let Located { bytes, pitch } =
            pitch.locate::<T, N>(("fill_pitched", "target"), to.len(), extent)?;
        let (used, extent) = (to.as_use(Access::Write).part(bytes), extent_of::<T, N>(extent));
        // SAFETY: the rows lie within the tracked use, and each is a whole number of elements.
        self.transfer("fill_pitched", extent.bytes(), [used], || unsafe {
            self.0.fill_rows(
                PitchedFill { to: used.place(), pitch, extent },
                bytemuck::bytes_of(&value),
            )
        })
    }

    /// # Safety
    /// The boxes share no element, and the caller may write `to`.
    unsafe fn copy_boxes<T: Pod>(
        &self,
        to: (Slice<'_, T>, Located),
        from: (Slice<'_, T>, Located),
        extent: Extent,
    ) -> Result<()> {
        let (written, to) = to.1.within(to.0, Access::Write);
        let (read, from) = from.1.within(from.0, Access::Read);
        // SAFETY: each box lies within its tracked use, and the caller guarantees that they are apart.
        self.transfer("copy_pitched", extent.bytes(), [written, read], || unsafe {
            self.0.copy_rows(&PitchedCopy::new(to, from, extent))
        })
    }
}
