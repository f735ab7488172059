//! What the wrapper knows of a device: the real names of its memory, kernels and graphs.

use super::footprint::Entry;
use super::{Controls, Profile};
use offload_hal::{Device, DevicePtr, Endpoint, GraphHandle, Memory, Place, VirtualMemory};
use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub(super) struct HostileDevice(pub(super) Arc<DeviceState>);

/// What the device's queues and modules also need.
pub(super) struct DeviceState {
    pub(super) inner: Arc<dyn Device>,
    pub(super) profile: Profile,
    pub(super) controls: Arc<Controls>,
    pub(super) colliding: bool,
    /// The real allocation behind each one that was handed out.
    pub(super) chunks: Mutex<HashMap<DevicePtr, Memory>>,
    /// The kind of each reserved range, by first address.
    pub(super) ranges: Mutex<Vec<Memory>>,
    /// The module of each kernel.
    pub(super) kernels: Mutex<HashMap<u64, usize>>,
    /// The footprint of each command of each graph.
    pub(super) graphs: Mutex<HashMap<GraphHandle, Vec<Vec<Entry>>>>,
}

impl HostileDevice {
    pub(super) fn new(inner: Arc<dyn Device>, profile: Profile, controls: &Arc<Controls>) -> Self {
        let colliding = controls.state().colliding_addresses;
        let (chunks, ranges, kernels, graphs) = Default::default();
        let controls = Arc::clone(controls);
        Self(Arc::new(DeviceState {
            inner,
            profile,
            controls,
            colliding,
            chunks,
            ranges,
            kernels,
            graphs,
        }))
    }

    pub(super) fn of(device: &dyn Device) -> Option<&DeviceState> {
        (device as &dyn Any).downcast_ref::<Self>().map(|device| &*device.0)
    }
}

impl DeviceState {
    /// The place as the inner device knows it.
    pub(super) fn real_place(&self, place: Place) -> Place {
        let chunk = DevicePtr(place.address.0 - place.offset);
        let real = self.chunks.lock().unwrap().get(&chunk).map(Memory::start);
        real.map_or(place, |start| start.advance(place.offset))
    }

    pub(super) fn real_endpoint(&self, endpoint: Endpoint) -> Endpoint {
        match endpoint {
            Endpoint::Place(place) => Endpoint::Place(self.real_place(place)),
            Endpoint::Pageable(_) => {
                self.controls.require(self.profile != Profile::Discrete, "an unstaged copy");
                endpoint
            }
        }
    }

    pub(super) fn require_unused(&self, address: DevicePtr, size: u64) {
        let in_use = self.controls.state().footprints.touch(address.0, size);
        self.controls.require(!in_use, "memory was given back under pending work");
    }

    pub(super) fn virtual_memory_at(&self, address: DevicePtr) -> &dyn VirtualMemory {
        let ranges = self.ranges.lock().unwrap();
        let range =
            ranges.iter().find(|range| address.0.wrapping_sub(range.address.0) < range.size);
        self.inner.virtual_memory(range.expect("the range is reserved").kind).unwrap()
    }

    pub(super) fn hides_abilities(&self) -> bool {
        self.profile == Profile::Discrete || self.colliding
    }
}
