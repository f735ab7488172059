//! Protocols of other runtimes, which a mailbox's thread answers beside its own.

use crate::raw::memory::DeviceMemory;
use offload_hal::{DevicePtr, Error, ErrorKind, MemoryKind, Result};
use offload_mem::Address;
use offload_queue::{BlockStep, PoolWatcher};
use std::fmt;

/// Answers kernels that call the host through memory of their own, such as LLVM's RPC ports.
///
/// It runs on the mailbox's thread while kernels wait, so it must not wait for a queue, and should
/// not call a driver.
pub trait Service: Send + 'static {
    /// Answers what is waiting, without blocking, and says whether there was anything.
    fn poll(&mut self, heap: &KernelHeap<'_>, launches: Launches) -> bool;
}

/// The state of a mailbox's launches when a [poll](Service::poll) began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launches {
    /// One may be running.
    Running,
    /// All are over, and what they wrote can be seen. The thread sleeps once a poll finds nothing.
    Over,
}

/// The device memory that [has been set aside](super::MailboxBuilder::heap). Using it calls no driver.
pub struct KernelHeap<'a>(pub(super) &'a DeviceMemory);

impl KernelHeap<'_> {
    /// `None` if there is no room, or for zero bytes.
    pub fn allocate(&self, size: u64, align: u64) -> Option<DevicePtr> {
        let pool = self.0.pool(MemoryKind::Device).pool();
        let address = (size > 0).then(|| pool.allocate_reserved(size, align))?.ok()?;
        self.note(address, BlockStep::Issued(size));
        Some(DevicePtr(address.0))
    }

    /// Any pointer that [`allocate`](Self::allocate) did not give is refused.
    pub fn free(&self, block: DevicePtr) -> Result<()> {
        let refused = |cause| Error::caused_by(ErrorKind::InvalidPointer, "offload_free", cause);
        self.0.pool(MemoryKind::Device).pool().free_reserved(Address(block.0)).map_err(refused)?;
        // Noted afterwards, since a live block from elsewhere is refused.
        self.note(Address(block.0), BlockStep::Freeing);
        Ok(())
    }

    fn note(&self, address: Address, step: BlockStep) {
        if let Some(watch) = self.0.watch(MemoryKind::Device) {
            watch.note(address, step);
        }
    }
}

impl fmt::Debug for KernelHeap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KernelHeap")
    }
}
