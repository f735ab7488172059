//! An open device and its optional abilities.

use crate::{
    CommandList, DevicePtr, Error, ErrorKind, Event, EventKind, Graph, HostPtr, Image,
    KernelHandle, Memory, MemoryKind, Module, Queue, Result,
};
use std::any::Any;

/// Memory that a driver sets aside for running kernels. Every user of the device shares the setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// The stack of each thread, for a kernel whose need the compiler cannot tell.
    ThreadStack,
    /// What the driver's own `malloc` for kernels takes from.
    KernelHeap,
}

impl Limit {
    /// The error of a driver that does not have this limit.
    pub fn unsupported(self) -> Error {
        Error::new(ErrorKind::Unsupported, "limit", format!("this driver has no {self:?} limit"))
    }
}

/// An open device. Any thread may call it.
///
/// # Safety
/// - Allocations are as large as asked, and overlap no other live allocation of this device.
/// - A [`Memory::host`] mapping is valid and aligned like the device address, up to 64 bytes. It
///   shows the results of completed work, and what the CPU writes there reaches work submitted
///   later. Host and shared memory always have one.
/// - A call that fails has taken nothing.
pub unsafe trait Device: Any + Send + Sync {
    /// Allocates `size` bytes. Zero may be refused. `align` is a wish: the caller checks the address.
    fn allocate(&self, kind: MemoryKind, size: u64, align: u64) -> Result<Memory>;

    /// Frees an allocation. Drivers differ on whether this waits, so it protects nothing.
    ///
    /// # Safety
    /// `memory` came from [`allocate`](Self::allocate), and no unfinished work touches it.
    unsafe fn free(&self, memory: Memory) -> Result<()>;

    /// Creates an in-order queue.
    fn create_queue(&self) -> Result<Box<dyn Queue>>;

    /// Creates an event that has not been recorded yet.
    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>>;

    /// Loads an image. Its bytes are copied before the call returns.
    ///
    /// # Safety
    /// Loading may run the image's constructors, so its code must be trusted.
    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>>;

    /// Closes the device.
    ///
    /// # Safety
    /// Its queues, events, graphs, modules and memory are gone, and nothing calls it afterwards.
    unsafe fn destroy(&self) -> Result<()>;

    /// Whether an image looks whole and made for this device. It loads nothing.
    fn accepts(&self, _image: &[u8]) -> bool {
        true
    }

    /// Virtual memory of the given kind, where the device has it.
    fn virtual_memory(&self, _kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        None
    }

    /// Registration of the caller's own host memory, where the device has it.
    fn host_registration(&self) -> Option<&dyn HostRegistration> {
        None
    }

    /// Whether this device's queues accept a [peer copy](crate::Command::PeerCopy) from `peer`, another device
    /// of the same back end.
    fn can_copy_from(&self, _peer: &dyn Device) -> bool {
        false
    }

    /// The bytes that a limit allows now.
    fn limit(&self, limit: Limit) -> Result<u64> {
        Err(limit.unsupported())
    }

    /// Changes a limit for later launches. The driver may first wait for all the device's work.
    fn set_limit(&self, limit: Limit, _bytes: u64) -> Result<()> {
        Err(limit.unsupported())
    }

    /// Turns `commands` into the driver's own form of a graph. With `None`, the runtime submits
    /// them one by one for each replay.
    ///
    /// # Safety
    /// - There is at least one command, and each is [valid](crate::Command) for this device.
    /// - They are copies between places, fills and launches, pitched or not.
    unsafe fn compile(&self, _commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        Ok(None)
    }

    /// Runs a [plain call](crate::Convention::PlainCall) on the calling thread, outside any queue.
    ///
    /// # Safety
    /// The kernel is this device's, and takes these words.
    unsafe fn call(&self, _kernel: KernelHandle, _words: &[u64]) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "call",
            "only a CPU runs a kernel on the calling thread",
        ))
    }
}

/// Address ranges whose memory is mapped separately. Sizes and addresses are multiples of 2 MiB.
///
/// # Safety
/// Mapped memory keeps the contract of [`Device`]. Adjacent extents act as one allocation.
pub unsafe trait VirtualMemory: Send + Sync {
    /// Reserves a range of addresses with no memory behind it.
    fn reserve(&self, kind: MemoryKind, size: u64) -> Result<Memory>;

    /// Like [`reserve`](Self::reserve), at exactly this address or not at all.
    fn reserve_at(&self, _kind: MemoryKind, _address: DevicePtr, _size: u64) -> Result<Memory> {
        let message = "this back end cannot choose the addresses that it reserves";
        Err(Error::new(ErrorKind::Unsupported, "reserve_at", message))
    }

    /// Puts new memory behind an extent, and returns its native handle.
    ///
    /// # Safety
    /// The extent lies in a reserved range, and no part of it is mapped.
    unsafe fn map(&self, address: DevicePtr, size: u64) -> Result<u64>;

    /// Gives an extent's memory back.
    ///
    /// # Safety
    /// The arguments match one [`map`](Self::map) call, and no unfinished work touches the extent.
    unsafe fn unmap(&self, address: DevicePtr, size: u64, handle: u64) -> Result<()>;

    /// Gives a range back.
    ///
    /// # Safety
    /// `range` came from [`reserve`](Self::reserve), and no part of it is mapped.
    unsafe fn release(&self, range: Memory) -> Result<()>;

    /// Whether pools use it without being told to.
    fn is_default(&self) -> bool {
        true
    }
}

/// Makes the caller's own host memory reachable from the device.
///
/// # Safety
/// The returned memory is the caller's, not a copy of it.
pub unsafe trait HostRegistration: Send + Sync {
    /// Registers `size` bytes at `start`.
    ///
    /// # Safety
    /// The bytes stay allocated until they are unregistered.
    unsafe fn register(&self, start: HostPtr, size: u64) -> Result<Memory>;

    /// Ends a registration.
    ///
    /// # Safety
    /// `memory` came from [`register`](Self::register), and no unfinished work touches it.
    unsafe fn unregister(&self, memory: Memory) -> Result<()>;
}
