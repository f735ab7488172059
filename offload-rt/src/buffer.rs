//! Typed, owned memory.

use crate::slice::{Slice, SliceMut};
use crate::storage::{BufferUse, Storage};
use crate::{MemoryKind, Pod, Result, raw};
use offload_hal::DevicePtr;
use offload_queue::{Access, Timeline};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr::NonNull;
use std::{fmt, sync::Arc};

mod sealed {
    pub trait Sealed {}
}

/// A kind of memory, as a type.
pub trait Kind: sealed::Sealed + 'static {
    /// The same kind as a value.
    const KIND: MemoryKind;
}

/// The kinds that the CPU can use directly.
///
/// ```
/// fn first(x: &offload_rt::PinnedBuffer<u8>) -> offload_rt::Result<u8> { Ok(x.read()?[0]) }
/// ```
///
/// Device memory is not one:
///
/// ```compile_fail,E0599
/// fn first(x: &offload_rt::Buffer<u8>) -> offload_rt::Result<u8> { Ok(x.read()?[0]) }
/// ```
pub trait HostVisible: Kind {}

macro_rules! kind {
    ($(#[$doc:meta])* $name:ident = $value:ident $(: $visible:ident)?) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}
        impl sealed::Sealed for $name {}
        impl Kind for $name {
            const KIND: MemoryKind = MemoryKind::$value;
        }
        $(impl $visible for $name {})?
    };
}

kind!(
    /// Device memory.
    OnDevice = Device
);
kind!(
    /// Pinned host memory.
    Pinned = Host: HostVisible
);
kind!(
    /// Shared memory.
    Shared = Shared: HostVisible
);

/// A buffer in pinned host memory.
pub type PinnedBuffer<T> = Buffer<T, Pinned>;
/// A buffer in shared memory.
pub type SharedBuffer<T> = Buffer<T, Shared>;

/// Elements of `T` that one device can reach.
///
/// It remembers the work that uses it. Other queues and the CPU are ordered behind that work, and
/// dropping the buffer neither waits nor frees too early. Work on a slice is ordered only
/// behind work on the same elements.
pub struct Buffer<T: Pod, K: Kind = OnDevice> {
    pub(crate) storage: Storage,
    len: usize,
    types: PhantomData<fn() -> (T, K)>,
}

impl<T: Pod, K: Kind> Buffer<T, K> {
    /// The contents are uninitialised.
    #[inline]
    pub(crate) fn allocate(
        device: &raw::Device,
        queue: Option<&Arc<Timeline>>,
        len: usize,
    ) -> Result<Self> {
        let storage = Storage::new(device, queue, K::KIND, Layout::new::<T>(), len)?;
        Ok(Self { storage, len, types: PhantomData })
    }

    /// How many elements it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its address as kernels see it, or null if it is empty.
    pub fn address(&self) -> DevicePtr {
        self.storage.start.address
    }

    /// Names it in [diagnostics](crate::Diagnostics), if they are on.
    pub fn set_label(&self, label: &str) {
        self.storage.device().set_label(self.address(), label);
    }

    /// Some of its elements, for reading.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Slice::from(self).slice(range)
    }

    /// Some of its elements, for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        SliceMut::from(self).slice(range)
    }
}

impl<T: Pod, K: HostVisible> Buffer<T, K> {
    /// Waits for the work that writes it, and lends its elements.
    pub fn read(&self) -> Result<&[T]> {
        self.settle(Access::Read)?;
        // SAFETY: no work writes it, and none can be submitted while `self` is borrowed.
        Ok(unsafe { self.host_elements().as_ref() })
    }

    /// Waits for all work that uses it, and lends its elements.
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.settle(Access::Write)?;
        // SAFETY: no work uses it, and none can be submitted while `self` is borrowed.
        Ok(unsafe { self.host_elements().as_mut() })
    }

    fn settle(&self, access: Access) -> Result<()> {
        self.storage.device().check_not_inherited("buffer access")?;
        self.storage.whole(access).wait()
    }

    pub(crate) fn host_elements(&self) -> NonNull<[T]> {
        let first = self.storage.start.host.and_then(|host| NonNull::new(host.as_ptr().cast()));
        assert!(first.is_some() || self.len == 0, "the back end left host-visible memory unmapped");
        NonNull::slice_from_raw_parts(first.unwrap_or(NonNull::dangling()), self.len)
    }
}

impl<'a, T: Pod, K: Kind> From<&'a Buffer<T, K>> for Slice<'a, T> {
    #[inline]
    fn from(buffer: &'a Buffer<T, K>) -> Self {
        Self::whole(&buffer.storage, buffer.len)
    }
}

impl<'a, T: Pod, K: Kind> From<&'a mut Buffer<T, K>> for SliceMut<'a, T> {
    #[inline]
    fn from(buffer: &'a mut Buffer<T, K>) -> Self {
        Self(Slice::from(&*buffer))
    }
}

impl<'a, T: Pod, K: Kind> From<&'a Buffer<T, K>> for BufferUse<'a> {
    fn from(buffer: &'a Buffer<T, K>) -> Self {
        Slice::from(buffer).as_use(Access::Read)
    }
}

impl<'a, T: Pod, K: Kind> From<&'a mut Buffer<T, K>> for BufferUse<'a> {
    fn from(buffer: &'a mut Buffer<T, K>) -> Self {
        Slice::from(&*buffer).as_use(Access::Write)
    }
}

impl<T: Pod, K: Kind> fmt::Debug for Buffer<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({:?})", std::any::type_name::<T>(), self.storage)
    }
}
