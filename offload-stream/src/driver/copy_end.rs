//! Where one end of a copy is.

use offload_hal::{Endpoint, MemoryKind, Place};

/// One end of a copy. A copy's direction comes from the kinds, never from the addresses.
#[derive(Clone, Copy, Debug)]
pub enum CopyEnd {
    /// Device memory.
    Device(u64),
    /// Pinned or pageable memory.
    Host(*mut u8),
    /// Shared memory, whose whereabouts only the driver knows.
    Managed(u64),
}

impl CopyEnd {
    /// The end that starts at `endpoint`.
    #[inline]
    pub fn of(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Pageable(host)
            | Endpoint::Place(Place { kind: MemoryKind::Host, host: Some(host), .. }) => {
                Self::Host(host.as_ptr())
            }
            Endpoint::Place(Place { kind: MemoryKind::Shared, address, .. }) => {
                Self::Managed(address.0)
            }
            Endpoint::Place(place) => Self::Device(place.address.0),
        }
    }

    /// Its address under unified addressing.
    pub fn address(self) -> u64 {
        match self {
            Self::Device(address) | Self::Managed(address) => address,
            Self::Host(start) => start.expose_provenance() as u64,
        }
    }
}
