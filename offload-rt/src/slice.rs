//! Borrowed parts of a buffer.

use crate::storage::{BufferUse, Storage};
use crate::{Error, ErrorKind, Pod, Result};
use offload_hal::{DevicePtr, Place};
use offload_queue::{Access, ByteRange};
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// Elements of a buffer that work may read.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T: Pod> {
    storage: &'a Storage,
    first: usize,
    len: usize,
    is_split: bool,
    element: PhantomData<fn() -> T>,
}

/// Elements of a buffer that work may write. No other slice overlaps it.
#[derive(Debug)]
pub struct SliceMut<'a, T: Pod>(pub(crate) Slice<'a, T>);

/// The indices that `range` names among `len` elements.
pub(crate) fn sub_range(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    // Wider than an index, so that `..=usize::MAX` does not wrap.
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        let message = format!("{start}..{end} is not a range within {len} elements");
        return Err(Error::new(ErrorKind::OutOfRange, "slice", message));
    }
    Ok(start as usize..end as usize)
}

impl<'a, T: Pod> Slice<'a, T> {
    /// How many elements it covers.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it covers none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of its first element, as kernels see it.
    #[inline]
    pub fn address(&self) -> DevicePtr {
        self.place().address
    }

    /// Some of its elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = sub_range(range, self.len)?;
        Ok(Self { first: self.first + range.start, len: range.len(), ..self })
    }

    /// All `len` elements of a buffer of `T`.
    #[inline]
    pub(crate) fn whole(storage: &'a Storage, len: usize) -> Self {
        Self { storage, first: 0, len, is_split: false, element: PhantomData }
    }

    /// The elements in these bytes of a buffer of `T`.
    pub(crate) fn of(storage: &'a Storage, bytes: ByteRange) -> Self {
        let [first, len] = [bytes.start, bytes.size()].map(|bytes| bytes as usize / size_of::<T>());
        Self { storage, first, len, is_split: false, element: PhantomData }
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.storage.start.advance((self.first * size_of::<T>()) as u64)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> u64 {
        (self.len * size_of::<T>()) as u64
    }

    #[inline]
    pub(crate) fn as_use(&self, access: Access) -> BufferUse<'a> {
        let bytes = ByteRange::new((self.first * size_of::<T>()) as u64, self.bytes());
        BufferUse { storage: self.storage, bytes, access, is_split: self.is_split }
    }
}

impl<T: Pod> SliceMut<'_, T> {
    /// How many elements it covers.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether it covers none.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The address of its first element, as kernels see it.
    pub fn address(&self) -> DevicePtr {
        self.0.address()
    }

    /// Some of its elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// The elements before `middle`, and the rest. Two queues can write them side by side.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        if middle > self.len() {
            let message = format!("{middle} is past the end of {} elements", self.len());
            return Err(Error::new(ErrorKind::OutOfRange, "split_at", message));
        }
        let all = Slice { is_split: true, ..self.0 };
        Ok((Self(all.slice(..middle)?), Self(all.slice(middle..)?)))
    }
}

impl<'a, T: Pod> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.0
    }
}

impl<'a, T: Pod> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        Self(slice.0)
    }
}

impl<'a, T: Pod> From<Slice<'a, T>> for BufferUse<'a> {
    fn from(slice: Slice<'a, T>) -> Self {
        slice.as_use(Access::Read)
    }
}

impl<'a, T: Pod> From<SliceMut<'a, T>> for BufferUse<'a> {
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0.as_use(Access::Write)
    }
}
