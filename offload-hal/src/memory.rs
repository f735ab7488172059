//! Memory as plain values.

use std::{fmt, ptr::NonNull};

/// Where memory lives, and who can reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// On the device. The CPU reaches it through copies.
    Device,
    /// Pinned host memory that the device can reach.
    Host,
    /// Memory that both use directly, and that the driver may migrate.
    Shared,
}

impl MemoryKind {
    /// Every kind, in the order of their discriminants.
    pub const ALL: [Self; 3] = [Self::Device, Self::Host, Self::Shared];
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["device", "host", "shared"][*self as usize])
    }
}

/// An address as kernels see it. It may equal a host pointer, or an address of another device.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct DevicePtr(pub u64);

impl DevicePtr {
    /// The address of every allocation of zero bytes.
    pub const NULL: Self = Self(0);

    /// The address `bytes` further on, wrapping.
    #[must_use]
    #[inline]
    pub const fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl From<DevicePtr> for u64 {
    fn from(pointer: DevicePtr) -> u64 {
        pointer.0
    }
}

impl fmt::Debug for DevicePtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// An address as the CPU sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPtr(NonNull<u8>);

// SAFETY: only an address; whoever dereferences it answers for the access.
unsafe impl Send for HostPtr {}
// SAFETY: sharing an address gives no access to what lies there.
unsafe impl Sync for HostPtr {}

impl HostPtr {
    /// `None` for null.
    #[inline]
    pub fn new(pointer: *mut u8) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    /// The pointer.
    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// The address `bytes` further on, saturating.
    #[must_use]
    #[inline]
    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0.map_addr(|address| address.saturating_add(bytes as usize)))
    }
}

impl<T> From<NonNull<T>> for HostPtr {
    fn from(pointer: NonNull<T>) -> Self {
        Self(pointer.cast())
    }
}

/// One allocation of a driver, or one reserved address range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// Its first byte, as kernels see it.
    pub address: DevicePtr,
    /// Its first byte as the CPU sees it, if the CPU can.
    pub host: Option<HostPtr>,
    /// Whatever else the back end needs to name it.
    pub handle: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Its kind.
    pub kind: MemoryKind,
}

impl Memory {
    /// Memory that the CPU cannot reach, and that needs no handle.
    #[inline]
    pub fn new(address: DevicePtr, size: u64, kind: MemoryKind) -> Self {
        Self { address, host: None, handle: 0, size, kind }
    }

    /// The same with this mapping.
    #[must_use]
    #[inline]
    pub fn with_host(self, host: Option<HostPtr>) -> Self {
        Self { host, ..self }
    }

    /// The same with this handle.
    #[must_use]
    #[inline]
    pub fn with_handle(self, handle: u64) -> Self {
        Self { handle, ..self }
    }

    /// Its first byte.
    #[inline]
    pub fn start(&self) -> Place {
        let Self { address, host, handle, kind, .. } = *self;
        Place { address, host, handle, offset: 0, kind }
    }
}

/// A byte inside a [`Memory`], named both by address and by handle and offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The byte, as kernels see it.
    pub address: DevicePtr,
    /// The byte as the CPU sees it, if the CPU can.
    pub host: Option<HostPtr>,
    /// The [`Memory::handle`] of the allocation around it.
    pub handle: u64,
    /// Bytes from the start of that allocation.
    pub offset: u64,
    /// The kind of that allocation.
    pub kind: MemoryKind,
}

impl Place {
    /// The byte `bytes` further on.
    #[must_use]
    #[inline]
    pub fn advance(self, bytes: u64) -> Self {
        Self {
            address: self.address.offset(bytes),
            host: self.host.map(|host| host.offset(bytes)),
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

/// One side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// Memory that the device knows.
    Place(Place),
    /// Any host memory. Needs [`pageable_copies`](crate::Properties::pageable_copies) or
    /// [`copies_by_address`](crate::Properties::copies_by_address).
    Pageable(HostPtr),
}

impl Endpoint {
    /// The kind of its memory, or `None` if that is pageable.
    #[inline]
    pub fn kind(&self) -> Option<MemoryKind> {
        match self {
            Self::Place(place) => Some(place.kind),
            Self::Pageable(_) => None,
        }
    }

    /// The byte as the CPU sees it, if the CPU can.
    #[inline]
    pub fn host(&self) -> Option<HostPtr> {
        match *self {
            Self::Place(place) => place.host,
            Self::Pageable(host) => Some(host),
        }
    }

    /// The byte `bytes` further on.
    #[must_use]
    #[inline]
    pub fn advance(self, bytes: u64) -> Self {
        match self {
            Self::Place(place) => Self::Place(place.advance(bytes)),
            Self::Pageable(host) => Self::Pageable(host.offset(bytes)),
        }
    }
}

impl From<Place> for Endpoint {
    #[inline]
    fn from(place: Place) -> Self {
        Self::Place(place)
    }
}

impl From<HostPtr> for Endpoint {
    #[inline]
    fn from(host: HostPtr) -> Self {
        Self::Pageable(host)
    }
}
