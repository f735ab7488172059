//! The pinned memory that a server shares with its kernels.
//!
//! A port has a word in each of two boxes, a header, and a packet for each lane. The device owns the
//! packets while the two words are equal, and the host while they differ. Each side hands them over
//! by flipping its own word.

use crate::abi::PortAddresses;
use crate::report::{Failure, Result};
use offload_rt::MemoryKind;
use offload_rt::raw::{self, DevicePtr, Holder};
use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

/// The most that every client has locks for.
const MOST_PORTS: usize = 4096;
const DOORBELL_BYTES: usize = 64;

pub(super) type Packet = [u64; 8];

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Header {
    /// A bit for each lane that takes part.
    pub(super) mask: u64,
    pub(super) opcode: u32,
}

pub(super) struct Ports {
    device: raw::Device,
    block: DevicePtr,
    on_host: PortAddresses,
    count: usize,
    pub(super) lanes: usize,
}

/// The parts of `count` ports from `start` on.
fn lay_out(start: u64, count: usize) -> PortAddresses {
    let after = |address: u64, size: usize| (address + (count * size) as u64).next_multiple_of(64);
    let inbox = start + DOORBELL_BYTES as u64;
    let outbox = after(inbox, size_of::<u32>());
    let headers = after(outbox, size_of::<u32>());
    PortAddresses {
        doorbell: start,
        inbox,
        outbox,
        headers,
        packets: after(headers, size_of::<Header>()),
    }
}

impl Ports {
    /// A port for each warp that the device can hold, so that none waits for one that is not running.
    pub(super) fn new(device: &raw::Device) -> Result<Self> {
        let properties = device.properties();
        let lanes = properties.subgroup_threads.clamp(1, u64::BITS) as usize;
        let count = (properties.resident_threads as usize / lanes).clamp(1, MOST_PORTS);
        let control_bytes = lay_out(0, count).packets;
        let bytes = control_bytes + (count * lanes * size_of::<Packet>()) as u64;
        let block = device.allocate_as(Holder::Runtime, MemoryKind::Host, bytes, 64)?;
        let start = device
            .lookup(block)?
            .host
            .ok_or_else(|| Failure::new("pinned memory is not mapped"))?;
        // SAFETY: the block is new, and longer than its control part.
        unsafe { start.as_ptr().write_bytes(0, control_bytes as usize) };
        let on_host = lay_out(start.as_ptr().expose_provenance() as u64, count);
        Ok(Self { device: device.clone(), block, on_host, count, lanes })
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn on_device(&self) -> PortAddresses {
        lay_out(self.block.0, self.count)
    }

    pub(super) fn on_host(&self) -> PortAddresses {
        self.on_host
    }

    /// The device's words, and ours. Each side's Release pairs with the other's Acquire.
    fn boxes(&self) -> [&[AtomicU32]; 2] {
        // SAFETY: each box has a word for each port, and both sides use only atomics on them.
        [self.on_host.outbox, self.on_host.inbox].map(|start| unsafe {
            std::slice::from_raw_parts(with_exposed_provenance_mut(start as usize), self.count)
        })
    }

    /// The ports whose packets the host owns now.
    pub(super) fn posted(&self) -> impl Iterator<Item = usize> {
        let [theirs, ours] = self.boxes();
        let differs =
            |(theirs, ours): (&AtomicU32, &AtomicU32)| theirs.load(Acquire) != ours.load(Acquire);
        theirs
            .iter()
            .zip(ours)
            .enumerate()
            .filter(move |(_, words)| differs(*words))
            .map(|(index, _)| index)
    }

    pub(super) fn is_posted(&self, index: usize) -> bool {
        self.boxes()[0][index].load(Acquire) != self.own_word(index)
    }

    pub(super) fn own_word(&self, index: usize) -> u32 {
        self.boxes()[1][index].load(Acquire)
    }

    pub(super) fn hand_back(&self, index: usize) {
        self.boxes()[1][index].store(self.own_word(index) ^ 1, Release);
    }

    pub(super) fn header(&self, index: usize) -> Header {
        assert!(index < self.count);
        // SAFETY: the header is in the block. The read is volatile, since a kernel may be writing it.
        unsafe {
            with_exposed_provenance_mut::<Header>(self.on_host.headers as usize)
                .add(index)
                .read_volatile()
        }
    }

    fn packet(&self, index: usize, lane: usize) -> *mut Packet {
        assert!(index < self.count && lane < self.lanes);
        with_exposed_provenance_mut::<Packet>(self.on_host.packets as usize)
            .wrapping_add(index * self.lanes + lane)
    }

    pub(super) fn read(&self, index: usize, lane: usize) -> Packet {
        // SAFETY: the packet is in the block. The read is volatile, since a faulty kernel may be writing it.
        unsafe { self.packet(index, lane).read_volatile() }
    }

    pub(super) fn write(&self, index: usize, lane: usize, packet: Packet) {
        // SAFETY: the packet is in the block, and no other thread of the host's touches packets.
        unsafe { self.packet(index, lane).write_volatile(packet) }
    }
}

impl Drop for Ports {
    fn drop(&mut self) {
        // SAFETY: the block is ours. The mailbox's thread holds the ports until their last launch is over.
        let _ = unsafe { self.device.free_as(Holder::Runtime, self.block) };
    }
}
