//! Stretches of addresses, and the memory behind them.

use crate::Rect;
use crate::lease::Lease;
use crate::objects::device::Charge;
use crate::pages::{Extent, Pages};
use std::collections::BTreeMap;
use std::sync::Arc;

/// All that the vendors promise of an allocation.
pub(crate) const ALIGNMENT: u64 = 256;

/// Where a stretch of addresses came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// Allocated on a device.
    Device,
    /// Allocated pinned on the host.
    Host,
    /// Allocated for use on both sides.
    Managed,
    /// The caller's own memory, pinned.
    Registration,
    /// A module's variable.
    Global,
    /// Physical memory mapped into a reserved range.
    Mapping,
}

/// Which side of the bus some bytes are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On this device.
    Device(usize),
    /// Wherever they are used.
    Managed,
    /// Host memory that the driver knows.
    Pinned,
    /// Host memory that it does not.
    Pageable,
}

/// What a device may do with a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Nothing, as after mapping.
    None,
    /// Read.
    Read,
    /// Read and write.
    Write,
}

#[derive(Debug)]
pub(crate) struct Region {
    pub(crate) kind: MemoryKind,
    pub(crate) device: usize,
    pub(crate) host: u64,
    pub(crate) bytes: u64,
    pub(crate) lease: Lease,
    /// For a mapping, what each device has been granted.
    pub(crate) grants: BTreeMap<usize, Access>,
}

impl Region {
    pub(crate) fn new(kind: MemoryKind, device: usize, host: u64, bytes: u64, by: Lease) -> Self {
        Self { kind, device, host, bytes, lease: by, grants: BTreeMap::new() }
    }

    pub(crate) fn place(&self) -> Place {
        match self.kind {
            MemoryKind::Host | MemoryKind::Registration => Place::Pinned,
            MemoryKind::Managed => Place::Managed,
            _ => Place::Device(self.device),
        }
    }

    pub(crate) fn allows(&self, device: usize, access: Access) -> bool {
        self.kind != MemoryKind::Mapping || self.grants.get(&device) >= Some(&access)
    }
}

/// Bytes that have been checked for a transfer, and count as in use while this lives.
#[derive(Debug)]
pub struct Span {
    /// Where they are.
    pub place: Place,
    /// The rows, at their host addresses.
    pub(crate) host: Rect,
    pub(crate) leases: Vec<Lease>,
}

/// One allocation as a device sees it. It counts as in use while this lives.
#[derive(Clone, Debug)]
pub(crate) struct AllocationView {
    pub(crate) start: u64,
    pub(crate) bytes: u64,
    pub(crate) host: u64,
    pub(crate) place: Place,
    pub(crate) access: Access,
    pub(crate) lease: Lease,
}

impl AllocationView {
    pub(crate) fn new(device: usize, start: u64, region: &Region) -> Self {
        let (bytes, host, lease) = (region.bytes, region.host, region.lease.clone());
        let access =
            if region.allows(device, Access::Write) { Access::Write } else { Access::Read };
        Self { start, bytes, host, place: region.place(), access, lease }
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }
}

/// Reserved addresses.
#[derive(Debug)]
pub(crate) struct Range {
    pub(crate) bytes: u64,
    pub(crate) pages: Arc<Pages>,
}

/// Its handle and its mappings share it, so the memory returns only when all are gone.
#[derive(Debug)]
pub(crate) struct Physical {
    pub(crate) device: usize,
    pub(crate) extent: Extent,
    pub(crate) _charge: Charge,
}
