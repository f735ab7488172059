//! One host range that is present on a device.

use super::pending::PendingTransfers;
use crate::abi::MapType;
use crate::source::Name;
use offload_rt::raw::DevicePtr;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// What keeps a mapping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// Its reference counts. It lies in this block, unless it is [in place](Mapping::is_in_place).
    Constructs(Option<DevicePtr>),
    /// It is a global of the unit with this id.
    Unit(u64),
    /// `omp_target_associate_ptr`.
    User,
}

/// A reference count, which a construct changes by one however many of its items lie in the mapping.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) value: u64,
    /// The last construct that changed it.
    changed_by: u64,
}

/// A pointer inside a mapping whose device copy leads to the device copy of its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Attached {
    pub(crate) value: u64,
    /// More than a word for Fortran's descriptors.
    pub(crate) size: usize,
}

pub(crate) struct Mapping {
    pub(crate) host: Range<usize>,
    /// The base address of the item that it was made for. It may lie below or above the range.
    pub(super) base_address: usize,
    pub(crate) device: u64,
    pub(crate) owner: Owner,
    /// The construct that made it.
    pub(crate) made_by: u64,
    /// The ordinary count, and that of `ompx_hold`.
    pub(crate) counts: [Count; 2],
    /// By host address.
    pub(crate) attached: BTreeMap<usize, Attached>,
    /// Transfers of another thread that may not be over.
    pub(crate) busy: Option<Arc<PendingTransfers>>,
    /// Kept only while messages are on, since a library's strings go with it.
    #[expect(clippy::box_collection, reason = "a thin pointer keeps the mapping small")]
    name: Option<Box<String>>,
}

// A larger one would be moved by a call to `memcpy`, twice for each item that is mapped.
const _: () = assert!(size_of::<Mapping>() <= 128);

/// A mapping's index in its table. It is reused once the mapping is removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub(super) usize);

impl Count {
    /// True once for each construct.
    #[inline]
    pub(crate) fn is_first_change_by(&mut self, construct: u64) -> bool {
        std::mem::replace(&mut self.changed_by, construct) != construct
    }
}

impl Mapping {
    pub(crate) fn new(host: Range<usize>, device: u64, owner: Owner, made_by: u64) -> Self {
        let (counts, attached, busy, name) = Default::default();
        Self {
            base_address: host.start,
            host,
            device,
            owner,
            made_by,
            counts,
            attached,
            busy,
            name,
        }
    }

    #[inline]
    pub(crate) fn with_base_address(self, base_address: usize) -> Self {
        Self { base_address, ..self }
    }

    /// Whether the device uses the host's own storage, as it does with unified memory.
    #[inline]
    pub(crate) fn is_in_place(&self) -> bool {
        self.device == self.host.start as u64
    }

    /// The count that an item of this map type changes.
    #[inline]
    pub(crate) fn count_for(&mut self, kind: MapType) -> &mut Count {
        &mut self.counts[usize::from(kind.has(MapType::HOLD))]
    }

    /// The device's counterpart of a host address, which may lie outside the range.
    #[inline]
    pub(crate) fn translate(&self, address: usize) -> u64 {
        self.device.wrapping_add(address.wrapping_sub(self.host.start) as u64)
    }

    #[inline]
    pub(crate) fn contains(&self, range: &Range<usize>) -> bool {
        self.host.start <= range.start && range.end <= self.host.end
    }

    /// Whether nothing keeps it any more.
    #[inline]
    pub(crate) fn is_unreferenced(&self) -> bool {
        matches!(self.owner, Owner::Constructs(_))
            && self.counts[0].value + self.counts[1].value == 0
    }

    pub(crate) fn set_name(&mut self, name: Name) {
        self.name = Some(name.to_string().into());
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().map_or("a mapping", String::as_str);
        let [ordinary, held] = self.counts;
        write!(
            f,
            "{name} of {} bytes at {:#x}, on the device at {:#x}, ",
            self.host.len(),
            self.host.start,
            self.device
        )?;
        match self.owner {
            Owner::Constructs(_) => {
                write!(f, "with count {} and hold count {}", ordinary.value, held.value)
            }
            _ => f.write_str("for good"),
        }
    }
}
